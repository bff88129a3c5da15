#pragma once
#include <cstdint>
#include <optional>

#include "cachecc/store/shards.hpp"

namespace cachecc {

/// Entries with the highest of these go first. It is the time since the last use, which passes more
/// slowly for what took long to make for its size: a cubin outlives preprocessed text.
double staleness(double idle_seconds, double cost_seconds, std::int64_t bytes);

struct Removal {
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
};

/// Removes the entry if it is there, and keeps the sizes right.
void remove_entry(const Layout& layout, const EntryName& name, Removal& removal);

/// Accounts for a write, and evicts if the store is then beyond `limit`. It looks only at a sample
/// of the entries, and stops after some milliseconds once it has freed twice `added`, so a store
/// whose limit was lowered shrinks over many calls. Any number of processes may do this at once.
Removal make_room(const Layout& layout, int shard, std::int64_t added, std::int64_t limit);

/// Lists one shard at random, to correct what killed processes and users' deletions left wrong.
void audit_a_shard(const Layout& layout);

struct Trimmed {
  Removal removed;
  std::int64_t remaining = 0;
};

/// Looks at every entry, and removes those idle for longer and then the stalest beyond the size.
Trimmed trim_store(const Layout& layout, std::int64_t size, std::optional<double> max_idle_seconds,
                   const OnProgress& progress = {});

/// As recorded, if it is; no file is changed.
std::int64_t store_size(const Layout& layout);

}  // namespace cachecc
