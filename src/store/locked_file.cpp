#include "cachecc/store/locked_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace cachecc {

Fd open_for_locking(const Layout& layout, const std::string& path) {
  constexpr int kFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  if (Fd file(::open(path.c_str(), kFlags)); file || errno != ENOENT) return file;
  Fd file(::open(path.c_str(), kFlags | O_CREAT, 0600));
  if (file) layout.set_permissions(file.get());
  return file;
}

Fd open_locked(const Layout& layout, std::string_view name) {
  Fd file = open_for_locking(layout, layout.file(name));
  for (unsigned pause = 50; file && pause < 300'000; pause += pause / 2) {
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
    if (errno != EWOULDBLOCK) break;
    ::usleep(pause);
  }
  return {};
}

}  // namespace cachecc
