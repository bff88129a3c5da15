#include "cachecc/store/store.hpp"

#include <sys/stat.h>

#include <exception>

#include "cachecc/base/atomic_file.hpp"
#include "cachecc/base/file_system.hpp"
#include "cachecc/base/log.hpp"

namespace cachecc {
namespace {

std::uint64_t milliseconds(double seconds) { return static_cast<std::uint64_t>(seconds * 1000); }

}  // namespace

Store::Store(const Settings& settings) : exists_(!settings.dir.empty()), layout_(settings.dir) {}

bool Store::prepare() const { return exists_ && make_directories(layout_.root(), 0700); }

bool Store::read(const EntryName& name, const std::function<void(EntryReader&)>& use) {
  const std::string path = layout_.entry(name);
  const Fd file = exists_ ? try_open(path) : Fd();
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
  ::futimens(file.get(), nullptr);  // the mtime is the time of last use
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

bool Store::write(const EntryHeader& header, const Source& content) {
  if (!exists_ || header.size > size_limit_of(header.name.kind)) return false;
  try {
    make_directories(layout_.shard(Layout::shard_of(header.name.key)), 0700);
    AtomicFile file(layout_.entry(header.name), 0600);
    write_entry(file.fd(), header, content);
    file.commit();
    return true;
  } catch (const std::exception& error) {
    log_notice(concat({"not stored: ", error.what()}));
    count("store.write_errors");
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

void Store::flush_counters() {
  const Counts counts = pending_.take();
  if (exists_ && !counts.empty()) CounterFile(layout_).add(counts);
}

}  // namespace cachecc
