#include "cachecc/store/action_record.hpp"

#include <cmath>

namespace cachecc {

void ActionRecord::write(ByteWriter& out) const {
  out.words(conditions).number(outputs.size());
  for (const Digest& output : outputs) out.digest(output);
  out.text(said.out).text(said.err).number(std::llround(seconds * 1e6));
}

ActionRecord ActionRecord::read(ByteReader& in) {
  ActionRecord record;
  record.conditions = in.words();
  for (std::size_t left = in.count(); left > 0 && !in.failed(); --left)
    record.outputs.push_back(in.digest());
  record.said.out = in.text();
  record.said.err = in.text();
  constexpr std::uint64_t kYear = 31'536'000'000'000;
  record.seconds = static_cast<double>(std::min(in.number(), kYear)) / 1e6;
  return record;
}

std::string encode(const ActionRecord& record) {
  ByteWriter out;
  record.write(out);
  return out.bytes();
}

std::optional<ActionRecord> decode_action(std::string_view bytes) {
  ByteReader in(bytes);
  ActionRecord record = ActionRecord::read(in);
  if (!in.finished()) return std::nullopt;
  return record;
}

}  // namespace cachecc
