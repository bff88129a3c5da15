#include "cachecc/compile/event.hpp"

#include "cachecc/compile/ptxas_choice.hpp"
#include "cachecc/key/inputs.hpp"
#include "cachecc/store/journal.hpp"
#include "testing.hpp"

namespace cachecc {
namespace {

TEST_CASE("an event reads back") {
  const Event event{1,
                    0.5,
                    Verdict::Partial,
                    "/d",
                    {"k.o"},
                    "",
                    "why",
                    "",
                    {"k.cu",
                     digest_of("x"),
                     7,
                     {{StepKind::Ptxas, "sm_90a", "90a", Fate::Reused, 1, 2, 3, 4}},
                     {{FatbinImage::Kind::Ptx, "90", 5}}},
                    {{"calls.partial", 1}}};
  CHECK(decode_event(encode(event)) == event);
  CHECK_FALSE(decode_event(encode(event).substr(0, 30)));
}

TEST_CASE("damage in a journal costs only the frames that it touches") {
  REQUIRE(rc::check([](const std::string& first, const std::string& lost, const std::string& last) {
    const std::string cut =
        frame_of(lost).substr(0, *rc::gen::inRange<std::size_t>(0, frame_of(lost).size() - 2));
    RC_ASSERT(payloads_in(frame_of(first) + cut + frame_of(last)) == (Words{first, last}));
  }));
}

TEST_CASE("the journal stays within its limit, and keeps the newest") {
  const testing::Scratch scratch;
  const Layout layout(scratch.path("store"));
  layout.make_root(false);
  for (int i = 0; i < 100; ++i) append_to_journal(layout, std::to_string(i), 100);
  const Words kept = read_journal(layout);
  CHECK(kept.size() <= 20);
  CHECK(kept.at(kept.size() - 10) == "90");
}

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

TEST_CASE("ptxas rules match paths and architectures as people write them") {
  CHECK(source_matches({{"attn/*.cu"}}, "/src/attn/sm90/a.cu"));
  CHECK_FALSE(source_matches({{"attn/*.cu"}}, "/src/my_attn/a.cu"));
  for (const char* pattern : {"90", "9.0", "sm_90", "compute_90", "90a", "sm_9*"}) {
    CHECK(architecture_matches({{}, {pattern}}, "sm_90a"));
    CHECK_FALSE(architecture_matches({{}, {pattern}}, "sm_80"));
  }
  CHECK_FALSE(architecture_matches({{}, {"90a"}}, "sm_90"));
}

TEST_CASE("a fatbin's images are found wherever it is cut") {
  const auto image = [](char kind, char target, char flags) {
    std::string bytes(64 + 8, '\0');
    bytes[0] = kind;
    bytes[4] = 64;
    bytes[8] = 8;
    bytes[28] = target;
    bytes[42] = flags;
    return bytes;
  };
  const std::string fatbin =
      "\x50\xed\x55\xba" + std::string(12, '\0') + image(2, 90, 0x10) + image(1, 80, 0);
  for (std::size_t cut = 0; cut < fatbin.size(); ++cut) {
    FatbinScanner scanner;
    scanner.add(fatbin.substr(0, cut));
    scanner.add(fatbin.substr(cut));
    REQUIRE(scanner.images() == std::vector<FatbinImage>{{FatbinImage::Kind::Cubin, "90a", 72},
                                                         {FatbinImage::Kind::Ptx, "80", 72}});
  }
}

}  // namespace
}  // namespace cachecc
