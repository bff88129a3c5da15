#pragma once
#include <optional>

#include "cachecc/compile/session.hpp"
#include "cachecc/key/compile_record.hpp"

// The first rung: a repeated compile starts no process. A command has a list of records, one for
// each state of its sources, and a memo with the one used last, whose stamps are kept fresh.
namespace cachecc {

/// Writes the outputs and returns the record that they came from, if one still holds.
std::optional<CompileRecord> serve_whole_compile(const Call& call, Store& store);

/// `steps`, and the entries that hold the call's records.
std::vector<EntryName> entries_behind(const Call& call, std::vector<EntryName> steps);

/// Also to the remotes before `levels`.
void save_whole_compile(const Call& call, Store& store, const CompileRecord& record,
                        std::size_t levels = RemoteStores::kAllLevels);

}  // namespace cachecc
