#pragma once
#include <string>

namespace cachecc {

/// A private directory that is removed, with all it holds, when this object goes.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const std::string& parent);
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace cachecc
