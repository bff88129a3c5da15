#include "cachecc/store/layout.hpp"

#include "cachecc/base/path.hpp"

namespace cachecc {

Layout::Layout(const std::string& directory) : root_(join_path(directory, "cachecc-v1")) {}

std::string Layout::file(std::string_view name) const { return join_path(root_, name); }

std::string Layout::shard(int index) const {
  return file(Digest{{static_cast<char>(index)}}.hex().substr(0, 2));
}

std::string Layout::entry(const EntryName& name) const {
  return concat({shard(shard_of(name.key)), "/", name.key.hex(), "."}) +
         static_cast<char>(name.kind);
}

}  // namespace cachecc
