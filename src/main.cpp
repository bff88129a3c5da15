#include "cachecc/cli/commands.hpp"

int main(int argc, char** argv) {
  return cachecc::run_cachecc({argv + (argc > 0 ? 1 : 0), argv + argc},
                              cachecc::Environment::current());
}
