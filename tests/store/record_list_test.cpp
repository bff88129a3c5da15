#include "cachecc/store/record_list.hpp"

#include "testing.hpp"

namespace cachecc {

TEST_CASE("a list keeps the newest record of each of the last eight states") {
  std::string list;
  for (const char* record : {"a1", "b1", "c1", "d1", "e1", "f1", "g1", "h1", "i1", "c2"})
    list = merge_lists(list_of(digest_of({record, 1}), record), list);
  CHECK(records_in(list) == Words{"c2", "i1", "h1", "g1", "f1", "e1", "d1", "b1"});
}

}  // namespace cachecc
