#include "cachecc/store/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <exception>

#include "cachecc/base/atomic_file.hpp"
#include "cachecc/base/file_system.hpp"
#include "cachecc/base/path.hpp"
#include "cachecc/store/eviction.hpp"
#include "cachecc/store/journal.hpp"

namespace cachecc {
namespace {

constexpr std::uint64_t kNoLimit = std::uint64_t{1} << 62;
constexpr std::uint64_t kMaxLogSize = 128 << 10;
constexpr std::uint64_t kMaxJournalSize = 16 << 20;  // some 40,000 calls
constexpr std::uint64_t kMaxCrashesSize = 256 << 20;

std::uint64_t milliseconds(double seconds) { return static_cast<std::uint64_t>(seconds * 1000); }

}  // namespace

Store::Store(const Settings& settings)
    : readable_(!settings.dir.empty()),
      writable_(readable_ && !settings.read_only),
      for_group_(settings.shared),
      max_size_(settings.max_size == 0 ? kNoLimit : settings.max_size),
      layout_(settings.dir),
      locks_(layout_) {}

bool Store::prepare() const { return !writable_ || layout_.make_root(for_group_); }

LogOptions Store::log_options() const {
  if (!writable_) return {};
  return {.path = layout_.file("log"),
          .max_size = std::clamp<std::uint64_t>(max_size_ / 64, 1, kMaxLogSize),
          .on_create = [layout = layout_](int fd) { layout.set_permissions(fd); }};
}

std::uint64_t Store::journal_limit() const { return std::min(max_size_ / 64, kMaxJournalSize); }

std::uint64_t Store::room_for_crashes() const {
  return writable_ ? std::min(max_size_ / 32, kMaxCrashesSize) : 0;
}

void Store::add_to_journal(std::string_view payload) const {
  try {
    if (writable_) append_to_journal(layout_, payload, journal_limit());
  } catch (const std::exception& error) {
    log_notice(error.what());
  }
}

std::int64_t Store::room() const {
  // The log, the journal and the ones before them; the counters, the sizes, and some directories.
  const std::int64_t reserved = 2 * footprint(log_options().max_size + 1) +
                                2 * footprint(journal_limit()) + footprint(room_for_crashes()) +
                                6 * footprint(1);
  return std::max<std::int64_t>(static_cast<std::int64_t>(max_size_) - reserved, 0);
}

void Store::tidy() const {
  if (!writable_) return;
  sweep_locks(layout_);
  audit_a_shard(layout_);
  make_room(layout_, 0, 0, room());  // the limit may have been lowered
  if (!list_directory(layout_.file("uncounted")).empty()) CounterFile(layout_).read();
}

void Store::note_use(const EntryName& name) {
  const std::lock_guard lock(used_mutex_);
  if (name.kind != EntryKind::Memo && std::find(used_.begin(), used_.end(), name) == used_.end())
    used_.push_back(name);
}

std::vector<EntryName> Store::used() const {
  const std::lock_guard lock(used_mutex_);
  return used_;
}

bool Store::read(const EntryName& name, const std::function<void(EntryReader&)>& use) {
  const std::string path = layout_.entry(name);
  const Fd file =
      readable_ && (finds_actions_ || name.kind != EntryKind::Action) ? try_open(path) : Fd();
  if (!file) return false;
  try {
    EntryReader reader(file.get());
    if (reader.header().name != name) throw std::runtime_error("the entry is misnamed");
    use(reader);
  } catch (const std::exception& error) {
    log_notice(concat({"ignoring ", path, ": ", error.what()}));
    count("store.damaged");
    return false;
  }
  if (writable_) ::futimens(file.get(), nullptr);  // the mtime is the time of last use
  note_use(name);
  return true;
}

std::optional<std::string> Store::get(const EntryName& name) {
  std::string content;
  if (!read(name, [&](EntryReader& reader) { content = reader.read(); })) return std::nullopt;
  return content;
}

bool Store::get(const EntryName& name, const Sink& sink) {
  std::exception_ptr sink_error;  // kept apart, because it says nothing about the entry
  const Sink guarded = [&](std::string_view data) {
    try {
      if (!sink_error) sink(data);
    } catch (...) {
      sink_error = std::current_exception();
    }
  };
  const bool whole = read(name, [&](EntryReader& reader) { reader.read(guarded); });
  if (sink_error) std::rethrow_exception(sink_error);
  return whole;
}

/// Returns by how much the store grew.
std::int64_t Store::write_file_for(const EntryHeader& header, const Source& content) const {
  const std::string path = layout_.entry(header.name);
  const std::string shard(dir_name(path));
  const bool new_shard = stamp_of(shard).kind == FileKind::Absent && layout_.make_directory(shard);
  AtomicFile file(path, 0600);
  layout_.set_permissions(file.fd());
  write_entry(file.fd(), header, content);
  std::int64_t growth = footprint(stamp_of(file.fd()).size);
  if (growth > room()) throw std::length_error("an entry is larger than CACHECC_MAX_SIZE allows");
  growth -= footprint(link_stamp_of(path).size);
  layout_.make_directory(shard);  // again: eviction removes it the moment it is empty
  file.commit();
  return growth + (new_shard ? footprint(1) : 0);
}

bool Store::write(const EntryHeader& header, const Source& content) {
  if (!writable_ || header.size > size_limit_of(header.name.kind)) return false;
  try {
    const std::int64_t growth = write_file_for(header, content);
    note_use(header.name);
    const Removal evicted = make_room(layout_, Layout::shard_of(header.name.key), growth, room());
    if (evicted.entries > 0) count("store.evicted", evicted.entries);
    return true;
  } catch (const std::exception& error) {
    log_notice(concat({"not stored: ", error.what()}));
    count("store.write_errors");
    ::rmdir(layout_.shard(Layout::shard_of(header.name.key)).c_str());  // if it was made for this
    return false;
  }
}

void Store::put(const EntryName& name, std::string_view content, double seconds) {
  // Memos are read on every hit, where unpacking them would show.
  const bool compressed = name.kind != EntryKind::Memo;
  write({name, compressed, milliseconds(seconds), content.size(), digest_of(content)},
        text_source(content));
}

std::optional<Digest> Store::write_blob(const Digest& digest, std::uint64_t size,
                                        const Source& content, double seconds) {
  const EntryName name{EntryKind::Blob, digest};
  // A copy that is there already is read to its end, so that a damaged one is replaced.
  if (get(name, [](std::string_view) {}) ||
      write({name, true, milliseconds(seconds), size, digest}, content))
    return digest;
  return std::nullopt;
}

std::optional<Digest> Store::put_blob(std::string_view content, double seconds) {
  return write_blob(digest_of(content), content.size(), text_source(content), seconds);
}

std::optional<Digest> Store::put_blob_from(const std::string& path, double seconds) {
  try {
    return write_blob(digest_of_file(path), stamp_of(path).size, file_source(path), seconds);
  } catch (const std::exception& error) {
    log_notice(concat({"not stored: ", error.what()}));
    return std::nullopt;
  }
}

Counts Store::flush_counters() {
  Counts counts = pending_.take();
  if (writable_ && !counts.empty()) CounterFile(layout_).add(counts);
  return counts;
}

}  // namespace cachecc
