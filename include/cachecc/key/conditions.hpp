#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "cachecc/key/surroundings.hpp"

// Inputs that show only once a step has run (see ActionRecord::conditions), each as a short text.
namespace cachecc::condition {

/// The step printed something.
constexpr std::string_view kStyle = "style";
/// Something that usually does not matter to a kind of step: the seed of a module id, whether a
/// stub is read, the positions in host code.
constexpr std::string_view kDetail = "detail";
/// The location of a base directory got into an output.
constexpr std::string_view kRoots = "roots";
/// A file's text, quoted in a warning or in PTX.
constexpr std::string_view kTextOf = "text of ";
/// A file's size and mtime, written into a line table.
constexpr std::string_view kMtimeOf = "mtime of ";

/// What the conditions' values are taken from.
struct Facts {
  const Surroundings& surroundings;
  Digest detail;
  std::int64_t started;  ///< When the first step began, by the file clock.
};

/// `key` with the conditions' values of now. Nothing if one is unknown to this release, or is about
/// a file that changed since the compile began, so that we cannot tell what the tool saw.
std::optional<Digest> refine(const Digest& key, const Words& conditions, const Facts& facts);

}  // namespace cachecc::condition
