#include <weft/net/shedder.hpp>

#include <weft/core/this_fiber.hpp>
#include "core/src/fiber/scheduler.hpp"

namespace weft::net {

shedder::shedder(connection& client, time_span longest_wait) noexcept
    : client_(client.socket()), longest_wait_(longest_wait.length()) {
  if (client.has_socket()) client.socket().time_arrivals();
}

time_point shedder::arrived() const noexcept {
  const std::optional<time_point> known = client_.arrived();
  return known ? *known : ready_since();
}

bool shedder::refuses(time_point arrival) const noexcept {
  weft::detail::scheduler& here = weft::detail::scheduler::required("shedder::refuses()");
  if (now() - arrival <= longest_wait_) return false;
  here.counters().add(counter::requests_shed);
  return true;
}

}  // namespace weft::net
