// What the admin endpoint answers. It is for the pinned fibers of the endpoint's one core.
#pragma once

#include <weft/core/local_timer.hpp>
#include <weft/net/http/router.hpp>
#include <weft/reactor/runtime.hpp>

namespace weft::admin {

class routes {
 public:
  routes(const runtime& subject, duration hung_after);

  void operator()(http::request& request, http::response& reply) const;

 private:
  void health(http::response& reply) const;
  void readiness(http::response& reply) const;
  void change_mode(const http::request& request, http::response& reply);
  void end_trial();

  const runtime& subject_;
  duration hung_after_;
  http::router paths_;
  local_timer trial_ends_{[this] { end_trial(); }};
};

}  // namespace weft::admin
