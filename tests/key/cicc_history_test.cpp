#include "cachecc/key/cicc_history.hpp"

#include "testing.hpp"

namespace cachecc {

TEST_CASE("probing pauses for a file whose kernels keep changing") {
  CiccHistory history{
      .seconds = 10, .front_end_seconds = 1, .unprobed = CiccHistory::Run{.module_id = "id"}};
  CHECK(history.probing_pays());
  for (const unsigned pause : {0, 2, 4, 8, 8}) {
    history.note_failed_probe();
    CHECK(history.pause == pause);
  }
  CHECK(decode_cicc_history(encode(history)) == history);
  history.front_end_seconds = 7;
  CHECK_FALSE(history.probing_pays());
}

}  // namespace cachecc
