#include "net/src/http/date.hpp"

#include "core/src/fiber/scheduler.hpp"

#include <fmt/chrono.h>

#include <ctime>

namespace weft::http::detail {

// Inlined into a caller that suspends, it could use the variables of the thread that it has left.
[[gnu::noinline]] date_text present_date() {
  const bool is_simulated = weft::detail::scheduler::required("a response").settings().simulated;
  const std::time_t second =
      is_simulated ? now().time_since_epoch() / std::chrono::seconds(1) : std::time(nullptr);
  thread_local std::time_t formatted_second = -1;
  thread_local date_text text;
  if (std::exchange(formatted_second, second) != second) {
    fmt::format_to_n(text.letters.data(), text.letters.size(), "{:%a, %d %b %Y %H:%M:%S} GMT",
                     fmt::gmtime(second));
  }
  return text;
}

}  // namespace weft::http::detail
