#include "reactor/src/sim/simulated_runtime.hpp"

#include <weft/core/detail/panic.hpp>
#include "core/src/observe/standard_error.hpp"
#include "reactor/src/observe/fiber_dump.hpp"
#include "reactor/src/observe/metric_catalogue.hpp"
#include "reactor/src/observe/runtime_metrics.hpp"
#include "reactor/src/sim/simulated_driver.hpp"
#include "reactor/src/sim/simulated_world.hpp"

#include <fmt/core.h>

namespace weft::detail {

simulated_runtime::simulated_runtime(simulated_world& world, network_host& host,
                                     const config& settings, const simulated_costs& costs,
                                     std::function<void()> program)
    : user{.host = &host,
           .has_begun_to_listen =
               [this] {
                 listens = true;
                 listens_or_has_ended.set();
               }},
      world_(world),
      program_(std::move(program)),
      began_(world.machine.now()),
      cores_(settings, world.next_seed(), host.number == 0 ? nullptr : host.name.c_str()) {
  metrics::detail::catalogue::open_scope(cores_.id());
  const auto add_cpu = [&](std::function<void()> work) {
    ++cpus_;
    return world.add_cpu(*this, [this, work = std::move(work)] {
      work();
      cpu_ends();
    });
  };
  const driver_setting common{world.machine, world.network, cores_, costs, world.options.jitter};
  for (unsigned core = 0; core < cores_.size(); ++core) {
    const unsigned cpu = add_cpu([this, core] { run_core(core); });
    cores_.add_loop(core, std::make_unique<simulated_driver>(common, core, cpu), observers_);
  }
  if (has_thieves(settings)) alarm_.emplace(world.machine, add_cpu([this] { alarm_->run(); }));
  cores_.open(alarm_ ? &*alarm_ : nullptr);
  cores_.submit(make_fiber<void>([this] {
                  try {
                    std::exchange(program_, nullptr)();
                  } catch (...) {
                    const bool is_excused =
                        user.is_dead ||
                        (was_cancelled_ && is_cancellation(std::current_exception()));
                    if (!is_excused) failure = std::current_exception();
                  }
                  stop();
                }),
                {.name = "main"});
}

simulated_runtime::~simulated_runtime() {
  http_metrics.reset();
  metrics::detail::catalogue::close_scope(cores_.id());
}

void simulated_runtime::run_core(unsigned core) noexcept {
  cores_.loop(core).run();
  if (alarm_) alarm_->stop();
}

void simulated_runtime::cpu_ends() noexcept {
  if (--cpus_ > 0) return;
  ended_ = world_.machine.now();
  world_.network.sever(user);  // A process that exits closes what it has left open.
  listens_or_has_ended.set();
  has_ended.set();
  world_.runtime_ends(*this);
}

void simulated_runtime::request_stop() noexcept {
  was_cancelled_ = true;
  cores_.submitted_root().raise(stop_level::cancel);
}

void simulated_runtime::stop() noexcept {
  was_cancelled_ = true;
  if (!cores_.finished()) cores_.begin_stop();
}

void simulated_runtime::kill() noexcept {
  world_.network.sever(user);
  cores_.mark_killed();
  signal_takers.clear();
  stop();
  // A loop that ignores its cancellation takes very little virtual time for each round.
  constexpr duration time_to_unwind = std::chrono::milliseconds(20);
  constexpr std::uint64_t too_many_yields = 5000;
  const auto yields_of = [](const simulated_runtime& program) {
    std::uint64_t sum = 0;
    for (const counter_values& each : program.cores_.counters())
      sum += each[counter::budget_yields];
    return sum;
  };
  world_.between.at(world_.machine.now() + time_to_unwind, [yields_of, before = yields_of(*this),
                                                            known = weak_from_this()] {
    const auto self = known.lock();
    if (!self || self->has_ended.is_set() || yields_of(*self) - before < too_many_yields) return;
    write_last_words(fmt::format("weft: on {}:\n{}", self->user.host->name, self->describe()));
    panic("a killed program has a loop that goes on though its waits fail, so it cannot be ended");
  });
}

simulation::summary simulated_runtime::summary() const {
  const virtual_machine& machine = world_.machine;
  simulation::summary done{std::min(ended_, machine.now()) - began_,
                           machine.trace(),
                           cores_.counters(),
                           {},
                           metrics_text(cores_)};
  for (unsigned core = 0; core < cores_.size(); ++core) {
    done.cpu_time.push_back(static_cast<simulated_driver&>(cores_.loop(core).io()).cpu_time());
  }
  return done;
}

std::string simulated_runtime::describe() {
  return describe_fibers(cores_, world_.machine.now());
}

}  // namespace weft::detail
