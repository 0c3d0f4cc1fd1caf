// The HTTP server's own metrics, for one route.
//
// A meter is never destroyed, so a request may point to it whatever becomes of the router. It finds
// the metrics of a class of statuses at their first use. Two threads that do so at once find the
// same ones, and each publishes them with a release store.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/metrics.hpp>

#include <array>
#include <atomic>
#include <string>
#include <string_view>

namespace weft::http::detail {

class route_meter {
 public:
  /// Routes with the same method and pattern share a meter, and so do all after the first thousand.
  static route_meter& of(std::string_view method, std::string_view pattern);

  /// Counts a request on `route`, which is null if it matched none. `status` is from 100 to 599.
  static void count(route_meter* route, int status, duration taken) noexcept;

  route_meter(std::string_view method, std::string_view pattern)
      : method_(method), pattern_(pattern) {}

 private:
  struct status_class {
    std::atomic<metrics::counter*> requests{nullptr};
    std::atomic<metrics::histogram*> durations{nullptr};
  };

  status_class& metrics_for(int status);

  std::string method_;
  std::string pattern_;
  std::array<status_class, 5> classes_;
};

}  // namespace weft::http::detail
