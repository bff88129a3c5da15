#include "cachecc/compile/recorder.hpp"

namespace cachecc {

void Recorder::note(std::function<void(Notes&)> job) {
  background_.post([this, job = std::move(job)] {
    try {
      if (obstacle_.empty()) job(notes_);
    } catch (const std::exception& error) {
      obstacle_ = error.what();
    }
  });
}

void Recorder::forbid(std::string why) {
  note([why = std::move(why)](Notes&) { throw Unguardable(why); });
}

std::optional<CompileRecord> Recorder::finish(const PathMap& paths) {
  note([&](Notes& notes) {
    notes.includes.finish();
    notes.record.snapshot = notes.snapshot.finish(paths);
  });
  background_.wait();
  if (!obstacle_.empty()) return std::nullopt;
  return std::move(notes_.record);
}

}  // namespace cachecc
