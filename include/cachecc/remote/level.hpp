#pragma once
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cachecc/base/pause.hpp"
#include "cachecc/remote/connection.hpp"
#include "cachecc/store/counters.hpp"

namespace cachecc {

/// One remote store: its connections, its time limits, and its pauses after a failure. It must
/// live as long as the process, because a transfer that hangs is left behind on its thread.
class Level {
 public:
  Level(const RemoteAddress& address, double timeout);

  const std::string& label() const { return label_; }
  bool is_writable() const { return backend_.why_read_only.empty(); }

  /// A checked entry, or nothing. Trouble is counted, and added to `errors`.
  Fd fetch(const EntryName& name, Counts& counts, Words& errors);
  /// Throws what went wrong. A list of records is merged into the remote's.
  void upload(const EntryName& name, Fd file, Counts& counts);
  /// Tries it, paused or not. Returns what it saw, or throws the cause.
  std::string check();

 private:
  Fd get(const EntryName& name);
  void put(const EntryName& name, Fd file);
  Fd merged_with_remote(const EntryName& name, const Fd& file);
  bool watch(const std::shared_ptr<Transfer>& transfer, bool is_upload);
  bool try_twice(Transfer& transfer, bool is_upload);
  void retry_in_background();

  std::string label_;
  Backend backend_;
  std::chrono::duration<double> timeout_;
  Pause reading_;
  Pause writing_;
  std::atomic<int> slow_misses_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace cachecc
