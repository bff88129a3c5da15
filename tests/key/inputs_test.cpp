#include "cachecc/key/inputs.hpp"

#include "testing.hpp"

namespace cachecc {

TEST_CASE("flags are compared together with their values") {
  const auto changes = [](const char* before, const char* after) {
    Words names;
    for (const Difference& difference :
         compare(flags_in(split(before, ' '), {"k.cu"}), flags_in(split(after, ' '), {"k.cu"})))
      names.push_back(difference.name);
    return names;
  };
  CHECK(changes("-O3 k.cu -I a", "-O3 -g k.cu -I a") == Words{"-g"});
  CHECK(changes("-I a -Xptxas -v", "-I b -Xptxas -v") == Words{"-I b", "-I a"});
  CHECK(changes("-D KEY=1", "-D KEY=2") == Words{"-D KEY=..."});
  CHECK(changes("-Ia -Ib", "-Ib -Ia") == Words{"the order of the flags or headers"});
}

}  // namespace cachecc
