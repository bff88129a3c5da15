#include "cachecc/remote/uploader.hpp"

#include <stdexcept>
#include <thread>

#include "cachecc/store/remote_stores.hpp"

namespace cachecc {

void Uploader::add(Job job) {
  constexpr int kMaxWorkers = 8;
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  if (workers_ == kMaxWorkers) return;
  std::thread([this] { work(); }).detach();
  ++workers_;
}

bool Uploader::is_busy() const {
  const std::lock_guard lock(mutex_);
  return workers_ > 0;
}

void Uploader::work() {
  std::unique_lock lock(mutex_);
  while (!jobs_.empty()) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    upload(std::move(job));
    lock.lock();
  }
  --workers_;
}

void Uploader::upload(Job job) {
  Counts counts;
  try {
    if (!job.file) job.file = try_open(job.store.entry(job.name));
    if (!job.file)
      throw std::runtime_error(
          "an entry left the local store before it was sent: is max_size too small?");
    level_.upload(job.name, std::move(job.file), counts);
  } catch (const std::exception& error) {
    counts = {{remote_counter("upload_errors", level_.label()), 1},
              {std::string(kFailedUploads), 1}};
    note_upload_failure(job.store, concat({level_.label(), ": ", error.what()}));
  }
  CounterFile(job.store).add(counts);
}

}  // namespace cachecc
