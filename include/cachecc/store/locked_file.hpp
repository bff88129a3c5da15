#pragma once
#include <string_view>

#include "cachecc/store/layout.hpp"

namespace cachecc {

/// Opens one of the store's small shared files, making it if need be, and locks it. Such a lock is
/// held for microseconds, so this gives up after a second: the holder must have been stopped.
/// errno is then EWOULDBLOCK.
Fd open_locked(const Layout& layout, std::string_view name);

/// Opens a file for locking, but never through a link that someone else has put there.
Fd open_for_locking(const Layout& layout, const std::string& path);

}  // namespace cachecc
