#include "cachecc/nvcc/depfile.hpp"

#include "cachecc/base/path.hpp"
#include "cachecc/nvcc/line_markers.hpp"

namespace cachecc {
namespace {

// nvcc reads a marker as if it held a Windows path, and undoes no other escape.
std::string as_nvcc_spells(std::string_view name) {
  name = name.substr(0, name.find('"'));
  return replace_all(replace_all(name, "\\\\", "/"), " ", "\\ ");
}

}  // namespace

Depfile::Depfile(DepfileOptions options, std::string_view source)
    : options_(std::move(options)), source_(source) {
  add_name(as_nvcc_spells(source));
}

void Depfile::add_name(std::string name) {
  if (seen_.insert(name).second) names_.push_back(std::move(name));
}

void Depfile::add(std::string_view preprocessed) {
  for_each_line_marker(preprocessed, [&](const LineMarker& marker, std::string_view) {
    const bool skipped = marker.system_header && options_.skips_system_headers;
    if (marker.line == 1 && !skipped && !is_pseudo_file(marker.name))
      add_name(as_nvcc_spells(marker.name));
  });
}

std::string Depfile::text() const {
  std::string target = options_.target.empty() ? options_.output : options_.target;
  if (target.empty()) target = concat({stem(source_), ".o"});
  if (!options_.output_directory.empty()) target = concat({options_.output_directory, "/", target});

  std::string text = concat({target, " : ", join(names_, " \\\n    "), "\n"});
  for (std::size_t i = 1; options_.phony_targets && i < names_.size(); ++i)
    text += concat({"\n", names_[i], ":\n"});
  return text;
}

}  // namespace cachecc
