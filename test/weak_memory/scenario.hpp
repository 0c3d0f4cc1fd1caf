// A scenario is a few threads that use a protocol as the library does, and assert its promises.
//
// Relacy runs the threads in turn on one real thread, and may change threads before each atomic
// operation. So a scenario can keep its books in ordinary variables, which order nothing.
#pragma once

#include "test/weak_memory/relacy.hpp"

#include <array>
#include <cstddef>
#include <memory>
#include <string>

namespace weak_memory {

class scenario {
 public:
  static constexpr unsigned thread_count = 4;

  virtual ~scenario() = default;
  virtual void thread(unsigned index) = 0;

  /// This runs when every thread has ended.
  virtual void verify() = 0;
};

inline bool coin() {
  return rl::rand(2) == 0;
}

/// Lets other threads run. Unlike Relacy's `yield`, it does not make later loads any fresher.
inline void give_way() {
  rl::ctx().sched();
}

/// Sometimes lets the others get far ahead, which a random choice at each step seldom does.
inline void dawdle() {
  for (unsigned steps = coin() ? 0 : rl::rand(16); steps > 0; --steps) give_way();
}

/// Relacy's allocator ignores the alignment of cache lines, so the scenario has static storage.
template <class Scenario>
scenario* create() {
  alignas(Scenario) static std::array<std::byte, sizeof(Scenario)> storage;
  return new (storage.data()) Scenario;
}

struct verdict {
  bool holds;
  std::string summary;
  std::string execution;  ///< These are the steps that led to a failure.
};

/// Tries random schedules and random stale reads. They are the same in every run of the program.
inline verdict explore(scenario* (*factory)(), unsigned executions) {
  static scenario* (*chosen)() = nullptr;
  struct suite : rl::test_suite<suite, scenario::thread_count> {
    scenario* running = chosen();
    void thread(unsigned index) const { running->thread(index); }
    void after() const {
      running->verify();
      std::destroy_at(running);
    }
  };
  chosen = factory;

  rl::ostringstream output;
  rl::ostringstream progress;
  rl::test_params params;
  params.iteration_count = executions;
  params.execution_depth_limit = 10'000;
  params.output_stream = &output;
  params.progress_stream = &progress;
  const bool holds = rl::simulate<suite>(params);

  const std::string count = std::to_string(params.stop_iteration);
  if (holds) return {true, "holds in " + count + " executions", ""};
  const rl::string steps = output.str();
  return {false, std::string(rl::test_result_str(params.test_result)) + " in execution " + count,
          std::string(steps.begin(), steps.end())};
}

}  // namespace weak_memory
