#include "cachecc/store/check.hpp"

#include <cerrno>

namespace cachecc {
namespace {

bool is_damaged(const Layout& layout, const EntryName& name) {
  const Fd file = try_open(layout.entry(name));
  if (!file && errno == ENOENT) return false;  // it was just evicted
  if (!file && errno != EIO)
    throw_errno("read", layout.entry(name));  // which says nothing of its content
  try {
    EntryReader reader(file.get());
    reader.read([](std::string_view) {});
    return reader.header().name != name;
  } catch (const std::exception&) {
    return true;
  }
}

}  // namespace

CheckResult check_store(const Layout& layout, const OnProgress& progress) {
  CheckResult result;
  for (int shard = 0; shard < Layout::kShards; ++shard) {
    if (progress) progress(shard, Layout::kShards);
    const ShardContents contents = list_shard(layout, shard);
    update_sizes(layout, [&](ShardSizes& sizes) { sizes.bytes.at(shard) = contents.bytes; });
    for (const EntryInfo& entry : contents.entries) {
      ++result.entries;
      if (!is_damaged(layout, entry.name)) continue;
      ++result.damaged;
      remove_entry(layout, entry.name, result.removed);
    }
  }
  return result;
}

}  // namespace cachecc
