#include "supervision.hpp"

#include "common/interruption.hpp"
#include "row.hpp"

#include <fmt/format.h>

#include <thread>

namespace weft::bench {
namespace {

std::string last_words(const tools::child_process& child) {
  std::string text = child.errors();
  if (text.empty()) text = child.output();
  text.erase(text.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

void await_success(const tools::child_process& child, std::string_view name, duration expected) {
  const time_point deadline = deadline_after(2 * expected + std::chrono::minutes(2));
  while (!child.ended()) {
    tools::throw_if_interrupted();
    if (now() > deadline) throw std::runtime_error(fmt::format("{} did not finish", name));
    // Seldom, since each look may take a CPU from the child.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const tools::ending end = child.wait();
  if (end.status == unavailable_status) throw unavailable(last_words(child));
  if (!end.succeeded()) throw_if_ended(child, name);
}

void throw_if_ended(const tools::child_process& child, std::string_view name) {
  if (const auto end = child.ended()) {
    const std::string said = last_words(child);
    throw std::runtime_error(
        fmt::format("{} {}{}{}", name, end->describe(), said.empty() ? "" : ": ", said));
  }
}

}  // namespace weft::bench
