#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "cachecc/store/entry.hpp"

namespace cachecc {

/// Where things are in a store. Each format has a folder of its own, so that releases with
/// different formats can share CACHECC_DIR without ever reading each other's files.
class Layout {
 public:
  static constexpr int kShards = 256;

  explicit Layout(const std::string& directory);

  const std::string& root() const { return root_; }
  /// A file that is no entry, such as the counters.
  std::string file(std::string_view name) const;
  std::string shard(int index) const;
  std::string entry(const EntryName& name) const;

  static int shard_of(const Digest& key) { return static_cast<unsigned char>(key.bytes[0]); }

 private:
  std::string root_;
};

}  // namespace cachecc
