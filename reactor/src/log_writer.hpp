// Takes log lines from the cores, and writes them to standard error on a thread of its own. The
// mutex is never held during a write, so a stalled reader holds up nobody but that thread.
#pragma once

#include <pthread.h>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

class log_writer {
 public:
  explicit log_writer(std::vector<unsigned> cpus) noexcept : cpus_(std::move(cpus)) {}
  log_writer(const log_writer&) = delete;
  log_writer& operator=(const log_writer&) = delete;

  /// Waits until everything is written.
  ~log_writer();

  void append(std::string_view line) noexcept;

  /// For a process that is about to abort: waits up to a second for the same.
  void flush() noexcept;

 private:
  static constexpr std::size_t most_pending = std::size_t{4} << 20;

  [[nodiscard]] bool has_work() const noexcept { return !pending_.empty() || dropped_ > 0; }
  void serve() noexcept;

  std::vector<unsigned> cpus_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<pthread_t> thread_;
  std::string pending_;
  std::size_t dropped_ = 0;
  bool writing_ = false;
  bool stopping_ = false;
};

}  // namespace weft::detail
