#include "cachecc/compile/host_sources.hpp"

#include "cachecc/key/conditions.hpp"
#include "cachecc/nvcc/line_markers.hpp"
#include "cachecc/nvcc/splice.hpp"

namespace cachecc {

HostSources HostSources::read(const Step& host, const std::string& fatbin_file) {
  HostSources sources{read_file(host.inputs[0]), read_file(host.inputs[1]), ""};
  read_lines(fatbin_file, [&](std::string_view line) {
    if (!fatbin_data_in(line)) sources.fatbin_frame.append(line).append("\n");
  });
  return sources;
}

Words HostSources::quoted_files(const Diagnostics& said, const PathMap& paths) const {
  Words conditions;
  if (said.empty()) return conditions;
  for (const std::string& file : files_named(main))
    if (contains(said.err, file))
      conditions.push_back(concat({condition::kTextOf, paths.hide(file)}));
  return conditions;
}

}  // namespace cachecc
