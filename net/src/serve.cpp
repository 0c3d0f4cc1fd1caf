#include <weft/net/serve.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/fiber_group.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/semaphore.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <vector>

namespace weft::net {
namespace {

using namespace std::chrono_literals;
using weft::detail::fiber_group;
using weft::detail::scheduler;

/// Failures that pass when other connections close.
bool is_shortage(std::error_code error) noexcept {
  return error == std::errc::too_many_files_open ||
         error == std::errc::too_many_files_open_in_system ||
         error == std::errc::not_enough_memory || error == std::errc::no_buffer_space;
}

class server {
 public:
  server(const serve_options& options, connection_handler handler)
      : options_(options),
        handler_(handler),
        open_on_(core_count()),
        places_(options.most_connections) {}

  void accept_from(listener& source) {
    std::unique_ptr<arrival> next;  // kept through a shortage, so that no client is dropped
    while (check_cancelled()) {
      try {
        if (!next) next = std::make_unique<arrival>();
        if (!next->client.is_open()) accept(source, *next);
        admit(next);
      } catch (const std::system_error& failure) {
        if (!check_cancelled()) return;
        if (!is_shortage(failure.code())) throw;
        back_off(failure);
      } catch (const std::bad_alloc& failure) {
        back_off(failure);
      }
    }
  }

  void drain() noexcept {
    handlers_.raise(weft::detail::stop_level::drain);
    if (handlers_.wait_for_members(deadline_after(options_.drain_timeout)) &&
        options_.drain_timeout > 0s) {
      weft::detail::report("connections that had not finished by the drain_timeout were cancelled");
    }
  }

 private:
  struct count_down {
    void operator()(std::atomic<std::size_t>* count) const noexcept { --*count; }
  };

  /// What a connection holds from its accept to its end.
  struct arrival : weft::detail::pooled {
    semaphore::permit place;
    unsigned core = 0;
    std::unique_ptr<std::atomic<std::size_t>, count_down> counted;
    socket client;
  };

  unsigned place(const socket& client) {
    const auto cores = static_cast<unsigned>(open_on_.size());
    if (options_.place) return options_.place(client) % cores;
    unsigned best = next_core_;
    if (options_.placement == placement::least_loaded) {
      // Ties go round robin.
      for (unsigned step = 1; step < cores; ++step) {
        const unsigned core = (next_core_ + step) % cores;
        if (open_on_[core] < open_on_[best]) best = core;
      }
    }
    next_core_ = (best + 1) % cores;
    return best;
  }

  void accept(listener& source, arrival& next) {
    next.place.release();
    next.place = places_.acquire().value();
    next.client = source.accept().value();
    next.core = place(next.client);
    ++open_on_[next.core];
    next.counted.reset(&open_on_[next.core]);
  }

  /// Empties `next` only if its fiber starts.
  void admit(std::unique_ptr<arrival>& next) {
    const spawn_options where{.mobility = options_.mobility,
                              .core = next->core,
                              .stack_size = options_.stack_size,
                              .name = "connection"};
    handlers_.spawn(where, [this, admitted = next.get()] {
      const std::unique_ptr<arrival> own(admitted);
      handle(std::move(own->client));
    });
    std::ignore = next.release();  // the fiber owns it now
  }

  void handle(socket client) noexcept {
    scheduler::current()->counters().add(counter::connections_accepted);
    {
      connection peer(std::move(client), detail::accepted_tag{});
      try {
        handler_(peer);
      } catch (...) {
        weft::detail::report_unobserved("a connection's handler", std::current_exception());
      }
    }
    scheduler::current()->counters().add(counter::connections_closed);
  }

  /// Accepting again at once would spin, since the connection stays in the backlog.
  void back_off(const std::exception& failure) noexcept {
    if (now() >= next_complaint_) {
      std::array<char, 300> line{};  // It may be memory that is short.
      weft::detail::report(
          {line.data(), fmt::format_to_n(line.data(), line.size(), "new connections must wait: {}",
                                         failure.what())
                            .out});
      next_complaint_ = now() + 10s;
    }
    static_cast<void>(sleep_for(20ms));
  }

  const serve_options& options_;
  connection_handler handler_;
  std::vector<std::atomic<std::size_t>> open_on_;
  semaphore places_;
  unsigned next_core_ = 0;
  time_point next_complaint_;
  fiber_group handlers_{fiber_group::kind::shielded, "net::serve()"};
};

}  // namespace

void serve(listener source, const serve_options& options, connection_handler handler) {
  weft::detail::require_fiber("serve()");
  if (options.most_connections == 0)
    throw std::invalid_argument("most_connections must be at least 1");
  server running(options, handler);
  // The acceptor is as mobile as the handlers, so that a stuck core does not hold up new clients.
  weft::detail::outcome<void> accepting;
  accepting.capture([&] {
    spawn({.mobility = options.mobility, .core = this_core(), .name = "acceptor"}, [&] {
      running.accept_from(source);
    }).join();
  });
  source.close();
  running.drain();
  accepting.take();
}

}  // namespace weft::net
