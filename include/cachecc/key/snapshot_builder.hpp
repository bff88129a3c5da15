#pragma once
#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "cachecc/key/snapshot.hpp"

namespace cachecc {

/// Says why no record can vouch for a compile. The compile then relies on its steps' keys alone.
class Unguardable : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Takes a snapshot after the tools have looked. That is what they saw only if nothing has changed
/// since they started; where that is in doubt, these functions throw Unguardable.
class SnapshotBuilder {
 public:
  explicit SnapshotBuilder(std::int64_t started) : started_(started) {}

  /// Watches the content of a file that must exist, and returns it.
  std::string read(const std::string& path);
  /// Likewise, for a file that was hashed while it had this stamp.
  void watch(const std::string& path, const FileStamp& stamp, const Digest& digest);
  /// Watches the content if there is a file, and otherwise that there is none.
  void watch_if_present(const std::string& path);
  /// Of a file that is watched already.
  void watch_mtime(const std::string& path);
  void watch_real_path(const std::string& path);
  void watch_listing(const std::string& directory);
  /// Watches whether `name`, which may have directories in it, exists in `directory`.
  void look_up(const std::string& directory, std::string_view name);

  Snapshot finish(const PathMap& paths);

 private:
  struct Directory {
    WatchedDirectory watched;
    std::map<std::string, WatchedFile, std::less<>> files;
    std::map<std::string, FileStamp, std::less<>> lookups;
  };

  /// Null if there is no such directory; that is then watched.
  Directory* enter(const std::string& path);
  void look_up_entry(Directory& directory, std::string_view name);
  WatchedFile* find(const std::string& path);
  void require_settled(const std::string& path, const FileStamp& stamp) const;
  void require_settled_links(const std::string& path);
  void watch_twins();

  std::int64_t started_;
  std::map<std::string, Directory> directories_;
  std::set<std::string> missing_directories_;
  std::set<std::string> checked_links_;
  std::set<std::string> read_once_;  // the files that may say `#pragma once`
};

}  // namespace cachecc
