#pragma once
#include <optional>
#include <string>

#include "cachecc/base/settings.hpp"
#include "cachecc/store/counters.hpp"
#include "cachecc/store/entry.hpp"
#include "cachecc/store/layout.hpp"

namespace cachecc {

/// Entries on local disk. Any number of threads and processes may use one store at once: an entry
/// appears whole or not at all, and is checked whenever it is read. Trouble with the store never
/// throws. A read then finds nothing, and a write is dropped.
class Store {
 public:
  explicit Store(const Settings& settings);

  const Layout& layout() const { return layout_; }
  /// Makes the store's folder if need be. False if there can be none.
  bool prepare() const;

  std::optional<std::string> get(const EntryName& name);
  /// If this returns false, whatever `sink` was given must be discarded. Its exceptions pass.
  bool get(const EntryName& name, const Sink& sink);

  void put(const EntryName& name, std::string_view content, double seconds = 0);
  std::optional<Digest> put_blob(std::string_view content, double seconds);
  std::optional<Digest> put_blob_from(const std::string& path, double seconds);

  /// Counts in memory, until flush_counters() adds it all to the store's totals.
  void count(std::string_view name, std::int64_t amount = 1) { pending_.add(name, amount); }
  void flush_counters();

 private:
  bool read(const EntryName& name, const std::function<void(EntryReader&)>& use);
  bool write(const EntryHeader& header, const Source& content);
  std::optional<Digest> write_blob(const Digest& digest, std::uint64_t size, const Source& content,
                                   double seconds);

  bool exists_;
  Layout layout_;
  PendingCounts pending_;
};

}  // namespace cachecc
