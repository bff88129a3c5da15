#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cachecc/store/entry.hpp"

namespace cachecc {

/// Is told how much of a long job is done.
using OnProgress = std::function<void(std::size_t done, std::size_t total)>;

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
  std::string lock(const Digest& key) const;

  static int shard_of(const Digest& key) { return static_cast<unsigned char>(key.bytes[0]); }
  /// Nothing unless it is a name that we would give to an entry in that shard.
  static std::optional<EntryName> parse_entry_name(std::string_view name, int shard);
  static bool is_lock_name(std::string_view name);

  /// Makes the root, private unless `for_group`. False if there can be none.
  bool make_root(bool for_group) const;
  /// These follow the root, whatever the umask and the settings of whoever writes.
  bool make_directory(const std::string& path) const;
  void set_permissions(int fd) const;

 private:
  bool is_shared() const;

  std::string root_;
};

}  // namespace cachecc
