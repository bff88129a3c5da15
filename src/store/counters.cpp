#include "cachecc/store/counters.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "cachecc/base/atomic_file.hpp"
#include "cachecc/base/bytes.hpp"
#include "cachecc/base/file_system.hpp"
#include "cachecc/base/log.hpp"
#include "cachecc/base/path.hpp"

namespace cachecc {
namespace {

constexpr std::size_t kMaxFileSize = 1 << 20;

// The lock is held for microseconds, so a holder that takes half a second has been stopped.
bool lock_briefly(int fd) {
  for (unsigned pause = 50; pause < 300'000; pause += pause / 2) {
    if (::flock(fd, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return false;
    ::usleep(pause);
  }
  return false;
}

void merge(Counts& totals, const Counts& counts) {
  for (const auto& [name, amount] : counts)
    totals[name] = static_cast<std::int64_t>(static_cast<std::uint64_t>(totals[name]) + amount);
}

/// A damaged file counts as empty; one that cannot be read throws.
Counts counts_in(int fd) {
  if (stamp_of(fd).size > kMaxFileSize) return {};
  return decode_counts(read_all(fd)).value_or(Counts());
}

}  // namespace

std::int64_t count_of(const Counts& counts, std::string_view name) {
  const auto found = counts.find(name);
  return found == counts.end() ? 0 : found->second;
}

std::string encode_counts(const Counts& counts) {
  ByteWriter list;
  list.number(counts.size());
  for (const auto& [name, amount] : counts) list.text(name).number(amount);
  return concat({digest_of(list.bytes()).view(), list.bytes()});
}

std::optional<Counts> decode_counts(std::string_view bytes) {
  ByteReader reader(bytes);
  const Digest expected = reader.digest();
  std::string_view list = reader.rest();
  Counts counts;
  for (std::size_t left = reader.count(); left > 0 && !reader.failed(); --left) {
    const std::string_view name = reader.text();
    counts.emplace_hint(counts.end(), name, static_cast<std::int64_t>(reader.number()));
  }
  list.remove_suffix(reader.rest().size());  // the file is overwritten, never shortened
  if (reader.failed() || digest_of(list) != expected) return std::nullopt;
  return counts;
}

void PendingCounts::add(std::string_view name, std::int64_t amount) {
  const std::lock_guard lock(mutex_);
  counts_[std::string(name)] += amount;
}

Counts PendingCounts::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(counts_, {});
}

std::optional<Counts> CounterFile::update(const Counts& counts, bool collect) const {
  const std::string path = layout_.file("counters");
  const Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file || !lock_briefly(file.get())) return std::nullopt;
  Counts totals = counts_in(file.get());
  merge(totals, counts);
  const std::string uncounted = layout_.file("uncounted");
  for (const std::string& name : collect ? list_directory(uncounted) : Words()) {
    const std::string left = join_path(uncounted, name);
    if (const Fd fd = try_open(left);
        fd && name.ends_with(".counts") && ::unlink(left.c_str()) == 0)
      merge(totals, counts_in(fd.get()));
  }
  const std::string bytes = encode_counts(totals);
  if (::pwrite(file.get(), bytes.data(), bytes.size(), 0) < 0) throw_errno("write", path);
  return totals;
}

std::optional<Counts> CounterFile::add(const Counts& counts) const {
  try {
    if (auto totals = update(counts, false)) return totals;
    if (!make_directories(layout_.file("uncounted"), 0700)) return std::nullopt;
    if (auto totals = update(counts, true)) return totals;  // the store did not exist
    AtomicFile file(layout_.file(concat({"uncounted/", unique_name(), ".counts"})), 0600);
    file.write(encode_counts(counts));
    file.commit();
  } catch (const std::exception& error) {
    log_notice(concat({"not counted: ", error.what()}));
  }
  return std::nullopt;
}

Counts CounterFile::read() const {
  if (auto totals = update({}, true)) return *totals;
  const Fd file = try_open(layout_.file("counters"));  // of a store that we may only read
  return file ? counts_in(file.get()) : Counts();
}

}  // namespace cachecc
