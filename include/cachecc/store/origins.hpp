#pragma once
#include <string>
#include <vector>

#include "cachecc/base/bytes.hpp"
#include "cachecc/store/eviction.hpp"
#include "cachecc/store/store.hpp"

// For each file that cachecc wrote, the entries that went into it.
namespace cachecc {

void write_names(ByteWriter& out, const std::vector<EntryName>& names);
std::vector<EntryName> read_names(ByteReader& in);

/// Adds to those known for the path, because a later hit does not say which of them it stood on.
void note_origin(Store& store, const std::string& output, std::vector<EntryName> entries);
/// Keeps what is known from being evicted. False if nothing is.
bool touch_origin(const Store& store, const std::string& output);

/// Removes those entries, so that the file's next compile runs every tool. Nothing if none is
/// known.
std::optional<Removal> forget_origin(Store& store, const std::string& output);

}  // namespace cachecc
