// A cluster with a thread for each loop.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include "core/src/observe/standard_error.hpp"
#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/diagnostics.hpp"

#include <pthread.h>
#include <memory>
#include <vector>

namespace weft::detail {

class alarm_thread;
class crash_handler;
class poke_handler;
class stall_detector;

class threaded_cluster : public cluster {
 public:
  /// Called on each core's own thread.
  using driver_factory = function_ref<std::unique_ptr<driver>(const config&)>;

  /// Returns when every core runs. If one cannot start, none does, and its exception comes out.
  threaded_cluster(const config& settings, driver_factory make_driver);
  threaded_cluster(const threaded_cluster&) = delete;
  threaded_cluster& operator=(const threaded_cluster&) = delete;
  ~threaded_cluster();

  /// Calls `begin_stop`, and waits until the threads have ended.
  void stop() noexcept;

 private:
  struct launch_pad;

  void start_core(unsigned core, const std::shared_ptr<launch_pad>& pad);
  void core_main(unsigned core, launch_pad& pad) noexcept;
  void join_threads() noexcept;

  diagnostics diagnostics_;
  log_thread log_;
  std::unique_ptr<crash_handler> crash_handler_;
  std::unique_ptr<poke_handler> poke_handler_;
  std::unique_ptr<stall_detector> stall_detector_;
  std::unique_ptr<alarm_thread> alarm_;
  std::vector<pthread_t> threads_;
};

}  // namespace weft::detail
