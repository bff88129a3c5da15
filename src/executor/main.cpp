#include <atomic>
#include <memory>

#include "cachecc/base/helper_server.hpp"
#include "cachecc/executor/execution.hpp"

int main() {
  using namespace cachecc;
  return serve_as_helper([](const Settings& settings) {
    return Service{[execution = std::make_shared<Execution>(settings)](
                       std::string_view request, const std::atomic<bool>& cancelled) {
      return request.empty() ? Message{execution->check()}
                             : execution->perform(decode_remote_action(request), cancelled);
    }};
  });
}
