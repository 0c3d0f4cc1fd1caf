#include "variants.hpp"

#include <weft/reactor/runtime.hpp>

#include <unistd.h>
#include <array>
#include <csignal>
#include <filesystem>

namespace weft::test {
namespace {

std::array<char, 200> hang_message;

void on_hang(int /*signal*/) {
  const std::string_view message = hang_message.data();
  if (::write(STDERR_FILENO, message.data(), message.size()) >= 0) std::abort();
}

class watchdog {
 public:
  explicit watchdog(const std::string& name) {
    hang_message = {};
    fmt::format("the test hangs with {}\n", name)
        .copy(hang_message.data(), hang_message.size() - 1);
    static_cast<void>(std::signal(SIGALRM, on_hang));
    ::alarm(emulated() ? 900 : 120);
  }
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog() { ::alarm(0); }
};

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

std::string variant::name() const {
  return fmt::format("{}, steal {}, {} core(s), {}{}", to_string(settings.backend),
                     to_string(settings.steal), settings.cores,
                     mobility == mobile ? "mobile" : "pinned", settings.chaos ? ", chaos" : "");
}

std::vector<std::string> variant::flags() const {
  return {fmt::format("--cores={}", settings.cores), fmt::format("--chaos={}", settings.chaos),
          fmt::format("--steal={}", to_string(settings.steal)),
          fmt::format("--backend={}", to_string(settings.backend))};
}

std::vector<backend> backends() {
  if (!has_io_uring()) return {backend::epoll};
  return {backend::uring, backend::epoll};
}

std::vector<steal_mode> steal_modes() {
  if (!stealing_available()) return {steal_mode::off};
  return {steal_mode::off, steal_mode::queue, steal_mode::on};
}

std::vector<variant> all_variants() {
  std::vector<variant> variants;
  for (const backend driver : backends()) {
    for (const steal_mode mode : steal_modes()) {
      for (const bool chaos : {false, true}) {
        for (const unsigned cores : {1U, 2U, 4U}) {
          // One core has nobody to steal from, so the modes cannot differ there.
          const bool is_telling = cores == 1 ? mode == steal_mode::off : chaos == (cores == 4);
          if (sanitized() && !is_telling) continue;
          const config settings{.cores = cores, .steal = mode, .backend = driver, .chaos = chaos};
          variants.insert(variants.end(), {{settings, pinned}, {settings, mobile}});
        }
      }
    }
  }
  return variants;
}

std::vector<variant> main_variants() {
  std::vector<variant> variants = all_variants();
  std::erase_if(variants, [](const variant& each) {
    const config& settings = each.settings;
    if (!settings.chaos) return settings.cores != 2;
    return settings.cores != 4 || settings.steal != steal_modes().back() || each.mobility != mobile;
  });
  return variants;
}

std::size_t check_findings() {
  const findings found = take_findings();
  for (const std::string& failure : found.failures) FAIL_CHECK(failure);
  REQUIRE(found.failures.empty());
  return found.checked;
}

counter_values run(const variant& chosen, body_ref body) {
  INFO(chosen.name());
  const watchdog guard(chosen.name());
  const auto descriptors_before = open_descriptors();
  runtime cores(chosen.settings);
  cores.run([&] { spawn({.mobility = chosen.mobility, .name = "test"}, body).join(); });

  REQUIRE(check_findings() > 0);

  counter_values totals;
  for (const counter_values& each : cores.counters()) totals += each;
  REQUIRE(totals[counter::fibers_finished] == totals[counter::fibers_spawned] + 1);
  REQUIRE(totals[counter::io_finished] == totals[counter::io_started]);
  REQUIRE(open_descriptors() == descriptors_before);
  return totals;
}

void on_all_variants(body_ref body) {
  for (const variant& each : all_variants()) run(each, body);
}

void on_main_variants(body_ref body) {
  for (const variant& each : main_variants()) run(each, body);
}

void on_plain_runtime(body_ref body) {
  run({{.cores = 2, .backend = backends().front()}}, body);
}

int scaled(int count) noexcept {
  return sanitized() || emulated() ? std::max(count / 10, 1) : count;
}

void spin_until(const std::atomic<bool>& flag) noexcept {
  // Reading the clock is where ThreadSanitizer delivers the signals that it has held back.
  while (!flag.load()) static_cast<void>(now());
}

void spin_for(duration length) noexcept {
  for (const time_point until = now() + length; now() < until;) {
  }
}

void poll_until(detail::function_ref<bool()> condition) {
  const shield patient;
  while (!condition()) sleep_for(100us).value();
}

spawn_options starting_on(unsigned core) noexcept {
  return {.mobility = is_mobile() ? mobile : pinned, .core = core % core_count()};
}

void in_parallel(unsigned count, detail::function_ref<void(unsigned)> body) {
  std::vector<task<>> fibers;
  fibers.reserve(count);
  for (unsigned index = 0; index < count; ++index) {
    fibers.push_back(spawn(starting_on(index), [body, index] { body(index); }));
  }
  for (task<>& each : fibers) each.join();
}

}  // namespace weft::test
