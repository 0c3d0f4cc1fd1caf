#include "net/src/admin/admin_server.hpp"

#include <weft/core/detail/panic.hpp>
#include "net/src/admin/admin_routes.hpp"
#include "net/src/admin/browser_guard.hpp"
#include "net/src/http/unmetered.hpp"

#include <fmt/core.h>

#include <pthread.h>

namespace weft::admin {
namespace {

using namespace std::chrono_literals;

/// It uses epoll, so that it takes none of the locked memory that the program's rings need.
config small_runtime() {
  return {.cores = 1,
          .backend = backend::epoll,
          .stack_size = std::size_t{256} << 10,
          .spin = {},
          .blocking_threads = 1,
          .stall_after = {}};
}

net::listener listen_for_operators(const std::string& address) {
  try {
    return net::listen(address);
  } catch (const std::system_error& failure) {
    throw std::system_error(failure.code(),
                            fmt::format("the admin endpoint cannot listen on {}", address));
  }
}

void serve_operators(net::listener source, const runtime& subject, const admin_options& options) {
  const browser_guard guard(options, source.local_address());
  routes answers(subject, options.hung_after);
  const auto answer = [&](http::request& request, http::response& reply) {
    const std::string refusal = guard.objection_to(request);
    refusal.empty() ? answers(request, reply) : reply.fail(403, refusal);
    reply.add_header("Cache-Control", "no-store");
    reply.add_header("X-Content-Type-Options", "nosniff");
  };
  // A scraper that comes once a minute keeps its connection.
  const http::limits bounds{.body_bytes = 1024, .idle_timeout = 150s};
  net::serve(
      std::move(source), {.most_connections = 1024, .drain_timeout = 0s},
      [&](net::connection& client) { http::detail::serve_unmetered(client, answer, bounds); });
}

}  // namespace

server::server(const runtime& subject, const admin_options& options) : own_core_(small_runtime()) {
  own_core_.start();
  net::listener source = own_core_.run([&] {
    ::pthread_setname_np(::pthread_self(), "weft-admin");
    return listen_for_operators(options.address);
  });
  address_ = source.local_address();
  own_core_.submit([&subject, options, source = std::move(source)]() mutable {
    try {
      serve_operators(std::move(source), subject, options);
    } catch (...) {
      detail::report_unobserved("the admin endpoint", std::current_exception());
    }
  });
  detail::report(fmt::format("the admin endpoint is at {}", address_.to_string()));
}

}  // namespace weft::admin
