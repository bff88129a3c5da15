#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "cachecc/base/digest.hpp"
#include "cachecc/base/process.hpp"
#include "cachecc/base/text.hpp"

namespace cachecc {

/// Swaps paths that must not matter, such as temporary ones, for tokens and back.
class PathMap {
 public:
  /// Paths added later are tried first, so a file can be added after its directory.
  void add(std::string path, std::string_view label);

  std::string hide(std::string_view text) const;
  Words hide(const Words& words) const;
  Diagnostics hide(const Diagnostics& said) const { return {hide(said.out), hide(said.err)}; }
  /// For source text, where a path in a string literal is part of the program.
  std::string hide_in_markers(std::string text) const;
  /// The digest of what hide_in_markers() gives.
  Digest digest_of_source(std::string_view text) const;

  /// For a depfile, which escapes blanks in its prerequisites but not in its target.
  std::string hide_in_depfile(std::string_view text) const;
  /// For a command line. The value of a macro is part of the program too.
  Words hide_in_arguments(const Words& words) const;

  std::string reveal(std::string_view text) const;
  std::string reveal_in_depfile(std::string_view text) const;
  Diagnostics reveal(const Diagnostics& said) const { return {reveal(said.out), reveal(said.err)}; }
  std::string reveal_in_markers(std::string_view text) const;

 private:
  struct Pair {
    std::string path;
    std::string token;
  };
  PathMap with_escaped_blanks() const;
  bool occurs_in(std::string_view text) const;

  std::vector<Pair> pairs_;
};

}  // namespace cachecc
