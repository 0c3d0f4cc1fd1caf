#include <weft/reactor/config.hpp>

#include <weft/reactor/detail/cpus.hpp>

#include <algorithm>
#include <array>

namespace weft {

std::string_view to_string(steal_mode mode) noexcept {
  return std::array{"off", "queue", "on"}[static_cast<std::size_t>(mode)];
}

std::string_view to_string(backend driver) noexcept {
  return std::array{"auto", "uring", "epoll"}[static_cast<std::size_t>(driver)];
}

unsigned available_cores() {
  const auto cpus = static_cast<double>(detail::allowed_cpus().size());
  // Rounded down: a core more than the quota pays for gets every core frozen now and then.
  const auto cores = static_cast<unsigned>(std::min(cpus, detail::cpu_quota().value_or(cpus)));
  return std::clamp(cores, 1U, most_cores);
}

std::string_view version() noexcept {
  return WEFT_VERSION;
}

}  // namespace weft
