#include <weft/net/serve.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "net/src/connection_census.hpp"
#include "reactor/src/observe/service_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <vector>

namespace weft::net {
namespace {

using namespace std::chrono_literals;
using weft::detail::nursery;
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
        open_(core_count(), options.most_connections),
        handlers_(core_count()) {}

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

  /// Closing a listener resets the clients in its backlog, even if another has the same address.
  void empty_backlog(listener& source) noexcept {
    try {
      for (int left = SOMAXCONN; left > 0; --left) {
        auto next = std::make_unique<arrival>();
        result<socket> waiting = source.try_accept();
        if (!waiting) return;
        next->client = std::move(*waiting);
        next->core = place(next->client);
        admit(next);
      }
    } catch (const std::exception&) {
      // Without memory or a stack for them, the rest are reset after all.
    }
  }

  void drain(duration grace) noexcept {
    // It ends well before the drain does, so that idle connections are not taken for late ones.
    if (grace > 0s) grace_ends_ = deadline_after(std::min(grace, options_.drain_timeout / 2));
    for (core_handlers& each : handlers_) each.fibers.raise(weft::detail::stop_level::drain);
    const time_point give_up = deadline_after(options_.drain_timeout);
    const auto cancel_all = [this] {
      for (core_handlers& each : handlers_) each.fibers.raise(weft::detail::stop_level::cancel);
    };
    bool late = false;
    for (core_handlers& each : handlers_) late |= each.fibers.wait_for_members(give_up, cancel_all);
    if (late && options_.drain_timeout > 0s) {
      weft::detail::report("connections that had not finished by the drain_timeout were cancelled");
    }
  }

 private:
  /// The acceptor takes at most this many clients in a row, and then lets the others on its core
  /// run.
  static constexpr unsigned largest_batch = 128;

  /// A client that has been accepted and has no fiber yet.
  struct arrival : weft::detail::pooled {
    unsigned core = 0;
    socket client;
  };

  /// The fibers of the connections that were given to one core.
  struct alignas(weft::detail::cache_line) core_handlers {
    nursery fibers{nursery::kind::shielded, "net::serve()"};
  };

  unsigned place(const socket& client) {
    const auto cores = static_cast<unsigned>(handlers_.size());
    if (options_.place) return options_.place(client) % cores;
    unsigned best = next_core_;
    if (options_.placement == placement::least_loaded) {
      // Ties go round robin.
      for (unsigned step = 1; step < cores; ++step) {
        const unsigned core = (next_core_ + step) % cores;
        if (open_.open_on(core) < open_.open_on(best)) best = core;
      }
    }
    next_core_ = (best + 1) % cores;
    return best;
  }

  /// A wait takes a whole round of the core's queue, so clients that are there are taken without
  /// one.
  socket next_client(listener& source) {
    open_.wait_for_room().value();
    if (++batch_ == largest_batch) {
      batch_ = 0;
      yield();
    }
    result<socket> waiting = source.try_accept();
    if (waiting.error() != std::errc::operation_would_block) return std::move(waiting).value();
    batch_ = 0;
    return source.accept().value();
  }

  void accept(listener& source, arrival& next) {
    next.client = next_client(source);
    next.core = place(next.client);
  }

  /// Empties `next` only if its fiber starts.
  void admit(std::unique_ptr<arrival>& next) {
    const unsigned core = next->core;
    const spawn_options where{.mobility = options_.mobility,
                              .core = core,
                              .stack_size = options_.stack_size,
                              .name = "connection"};
    handlers_[core].fibers.spawn(where, [this, admitted = next.get()] {
      const std::unique_ptr<arrival> own(admitted);
      handle(std::move(own->client));
      open_.end_on(own->core);
    });
    std::ignore = next.release();  // The fiber owns it now.
    open_.begin_on(core);
  }

  void handle(socket client) noexcept {
    scheduler::current()->counters().add(counter::connections_accepted);
    {
      connection peer(std::move(client), detail::accepted_tag{&grace_ends_});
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
  detail::connection_census open_;
  std::vector<core_handlers> handlers_;
  std::atomic<time_point> grace_ends_{};
  unsigned next_core_ = 0;
  unsigned batch_ = 0;
  time_point next_complaint_;
};

}  // namespace

void serve(entrance door, const serve_options& options, connection_handler handler) {
  weft::detail::require_fiber("serve()");
  if (options.most_connections == 0)
    throw std::invalid_argument("most_connections must be at least 1");
  const auto greet_and_handle = [&](connection& client) {
    if (!door.handshake || door.handshake(client)) handler(client);
  };
  server running(options, greet_and_handle);
  weft::detail::service_state& service = weft::detail::own_service("serve()");
  service.server_begins();
  // The acceptor is as mobile as the handlers, so that a stuck core does not hold up new clients.
  weft::detail::outcome<void> accepting;
  accepting.capture([&] {
    spawn({.mobility = options.mobility, .core = this_core(), .name = "acceptor"}, [&] {
      running.accept_from(door.source);
    }).join();
  });
  service.server_drains();
  const bool is_replaced = door.source.may_have_successor() || service.was_stop_delayed();
  if (const auto shared = door.source.option(SOL_SOCKET, SO_REUSEPORT); shared && *shared != 0)
    running.empty_backlog(door.source);
  door.source.close();
  running.drain(options.drain_grace.value_or(is_replaced ? 1s : 0s));
  accepting.take();
}

}  // namespace weft::net
