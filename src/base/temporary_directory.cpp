#include "cachecc/base/temporary_directory.hpp"

#include <sys/stat.h>

#include "cachecc/base/atomic_file.hpp"
#include "cachecc/base/file_system.hpp"
#include "cachecc/base/path.hpp"

namespace cachecc {

TemporaryDirectory::TemporaryDirectory(const std::string& parent)
    : path_(join_path(parent, unique_name())) {
  if (::mkdir(path_.c_str(), 0700) != 0) throw_errno("make a directory in", parent);
}

TemporaryDirectory::~TemporaryDirectory() { remove_tree(path_); }

}  // namespace cachecc
