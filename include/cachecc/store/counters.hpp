#pragma once
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "cachecc/store/layout.hpp"

namespace cachecc {

/// By name, such as "calls.hit". A release keeps the names that it does not know.
using Counts = std::map<std::string, std::int64_t, std::less<>>;

std::int64_t count_of(const Counts& counts, std::string_view name);
void merge(Counts& totals, const Counts& counts);

/// counts = digest list(name number), where the digest is that of the list.
std::string encode_counts(const Counts& counts);
std::optional<Counts> decode_counts(std::string_view bytes);

/// What one call's threads have counted so far.
class PendingCounts {
 public:
  void add(std::string_view name, std::int64_t amount);
  void drop(std::string_view prefix);
  Counts take();

 private:
  std::mutex mutex_;
  Counts counts_;
};

/// A store's totals. They stay exact however many processes add to them, and nobody waits long: a
/// process that cannot get the lock leaves its counts in a file for the next reader.
class CounterFile {
 public:
  explicit CounterFile(Layout layout) : layout_(std::move(layout)) {}

  /// Returns the new totals, unless they are out of reach.
  std::optional<Counts> add(const Counts& counts) const;
  Counts read() const;
  /// Sets all to zero, and returns what they were.
  Counts reset() const;
  /// Changes no file, and so may lack counts that are waiting to be added.
  Counts peek() const;

 private:
  std::optional<Counts> update(const Counts& counts, bool collect, bool zero = false) const;

  Layout layout_;
};

}  // namespace cachecc
