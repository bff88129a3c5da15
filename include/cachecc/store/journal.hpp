#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "cachecc/store/layout.hpp"

namespace cachecc {

// A file to which many processes append, and of which a damaged part costs nothing else:
//
//   journal = frame*
//   frame   = "\xcc" "j1" text(payload) check      (check: the first 4 bytes of the payload's
//   digest)

/// Beyond `max_size`, the store's journal replaces `journal.old` and starts anew.
void append_to_journal(const Layout& layout, std::string_view payload, std::uint64_t max_size);
/// Oldest first.
Words read_journal(const Layout& layout);

// The same for a file that the user named, which has no limit.
void append_to_build_log(const std::string& path, std::string_view payload);
Words read_build_log(const std::string& path);
/// Throws rather than empty a file of another kind.
void empty_build_log(const std::string& path);

std::string frame_of(std::string_view payload);
Words payloads_in(std::string_view frames);

}  // namespace cachecc
