#include "cachecc/compile/whole_compile.hpp"

#include <map>
#include <utility>

#include "cachecc/base/atomic_file.hpp"
#include "cachecc/base/log.hpp"
#include "cachecc/base/path.hpp"
#include "cachecc/compile/outputs.hpp"
#include "cachecc/compile/ptxas_choice.hpp"
#include "cachecc/store/origins.hpp"

namespace cachecc {
namespace {

// Enough for a few branches. An older state of the sources still finds its steps.
constexpr std::size_t kRecordsPerCommand = 8;
// Files from this size on are tools, whose digests the store remembers.
constexpr std::uint64_t kLargeFile = 1 << 20;

struct Names {
  EntryName list;
  EntryName latest;
};

Names names_of(const Call& call) {
  Key key = compile_key(call.nvcc, call.arguments, call.surroundings);
  add_ptxas_choice(key, call);
  const EntryName list{EntryKind::Records, key.digest()};
  // Each checkout has its own stamps.
  return {list, {EntryKind::Memo, key.add("roots", call.surroundings.roots.digest()).digest()}};
}

Words read_list(Store& store, const EntryName& name) {
  return ByteReader(store.get(name).value_or("")).words();
}

class Server {
 public:
  Server(const Call& call, Store& store) : call_(call), store_(store) {}

  /// `stale` is set if the stamps in the returned record are worth writing back.
  std::optional<CompileRecord> serve(std::string_view bytes, bool& stale) {
    auto record = decode_compile_record(bytes);
    if (!record || record->values != values_for(*record, call_.surroundings) ||
        !finds_same_tools(*record))
      return std::nullopt;
    const PathMap& paths = call_.surroundings.paths;
    const SnapshotCheck check = check_snapshot(record->snapshot, paths,
                                               [&](const std::string& path) { return hash(path); });
    if (!check.changed.empty()) {
      log_detail("a record is out of date: " + check.changed);
      return std::nullopt;
    }
    if (!write_outputs(*record)) return std::nullopt;
    // A directory that we write into has a new stamp after every call anyway.
    stale =
        std::any_of(check.restamped.begin(), check.restamped.end(), [&](const std::string& path) {
          return std::none_of(
              record->destinations.begin(), record->destinations.end(), [&](const auto& output) {
                return stamp_of(std::string(dir_name(paths.reveal(output)))).inode ==
                       stamp_of(path).inode;
              });
        });
    return record;
  }

 private:
  bool finds_same_tools(const CompileRecord& record) const {
    const PathMap& paths = call_.surroundings.paths;
    const std::string_view path = call_.surroundings.environment.get("PATH");
    return std::all_of(record.lookups.begin(), record.lookups.end(), [&](const ToolLookup& tool) {
      return find_program(tool.name, concat({paths.reveal(tool.searched_first), path})) ==
             paths.reveal(tool.found);
    });
  }

  Digest hash(const std::string& path) {
    const FileStamp stamp = stamp_of(path);
    auto& [hashed, digest] = digests_[path];
    if (hashed != stamp)
      digest = stamp.size < kLargeFile ? digest_of_file(path) : ToolDigests(store_).of_file(path);
    hashed = settled_before(stamp, began_) ? stamp : FileStamp();
    return digest;
  }

  bool write_outputs(const CompileRecord& record) {
    const PathMap& paths = call_.surroundings.paths;
    std::vector<AtomicFile> files;
    for (std::size_t i = 0; i < record.destinations.size(); ++i) {
      const std::string path = paths.reveal(record.destinations[i]);
      if (!is_output_of(call_.arguments, path)) return false;
      check_destination(path);
      const AtomicFile& file = files.emplace_back(path);
      const EntryName blob{EntryKind::Blob, record.result.outputs[i]};
      if (has(record.depfiles, record.destinations[i])) {
        const auto text = store_.get(blob);
        if (!text) return false;
        file.write(paths.reveal_in_depfile(*text));
      } else if (!store_.get(blob, [&](std::string_view data) { file.write(data); })) {
        return false;
      }
    }
    for (AtomicFile& file : files) file.commit();
    return true;
  }

  const Call& call_;
  Store& store_;
  const std::int64_t began_ = file_clock_now();
  std::map<std::string, std::pair<FileStamp, Digest>> digests_;
};

/// The same for two records of one state of the sources.
Digest identity_of(CompileRecord record) {
  record.result = {};
  record.work = {};
  record.entries.clear();
  for (WatchedDirectory& directory : record.snapshot.directories) {
    directory.stamp = {};
    for (WatchedFile& file : directory.files)
      file.stamp = {.mtime = file.mtime_matters ? file.stamp.mtime : 0};
  }
  return digest_of(encode(record));
}

}  // namespace

std::optional<CompileRecord> serve_whole_compile(const Call& call, Store& store) {
  const Names names = names_of(call);
  Server server(call, store);
  bool stale = false;
  auto record = server.serve(store.get(names.latest).value_or(""), stale);
  if (!record) {
    for (const std::string& bytes : read_list(store, names.list))
      if (!record) record = server.serve(bytes, stale);
    stale = true;
  }
  if (!record) return std::nullopt;
  if (stale) store.put(names.latest, encode(*record), record->result.seconds);
  for (const std::string& destination : record->destinations)
    if (const std::string path = call.surroundings.paths.reveal(destination);
        stale || !has_origin(store, path, names.latest))
      note_origin(store, path, entries_behind(call, record->entries));
  return record;
}

std::vector<EntryName> entries_behind(const Call& call, std::vector<EntryName> steps) {
  const Names names = names_of(call);
  steps.insert(steps.begin(), {names.list, names.latest});
  return steps;
}

void save_whole_compile(const Call& call, Store& store, const CompileRecord& record) {
  const Names names = names_of(call);
  const Digest identity = identity_of(record);
  Words list{encode(record)};
  for (std::string& bytes : read_list(store, names.list))
    if (auto other = decode_compile_record(bytes);
        other && list.size() < kRecordsPerCommand && identity_of(std::move(*other)) != identity)
      list.push_back(std::move(bytes));
  store.put(names.list, ByteWriter().words(list).bytes(), record.result.seconds);
  store.put(names.latest, list[0], record.result.seconds);
}

}  // namespace cachecc
