#include "server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace weft::soak {
namespace {

/// The server may log lines with these words. They are about the machine, and not about the
/// server's health.
constexpr std::array expected_remarks{"using epoll, because", "cores will share the"};

bool comes_true(std::chrono::seconds patience, const auto& condition) {
  constexpr std::chrono::milliseconds step(10);
  for (auto steps = patience / step; steps > 0; --steps) {
    if (condition()) return true;
    std::this_thread::sleep_for(step);
  }
  return false;
}

}  // namespace

server::server(std::vector<std::string> command, std::chrono::seconds patience)
    : process_(std::move(command)), patience_(patience) {
  const bool listens = comes_true(std::chrono::minutes(1), [this] {
    check_health();
    return process_.output().ends_with('\n');
  });
  if (!listens) throw std::runtime_error("a hang: it did not listen within a minute");
  const std::string line = process_.output();
  port_ = static_cast<std::uint16_t>(std::stoul(line.substr(line.rfind(':') + 1)));
  descriptors_at_start_ = present_usage().descriptors;
}

usage server::present_usage() const {
  const std::filesystem::path folder = fmt::format("/proc/{}", process_.pid());
  std::ifstream status(folder / "status");
  for (std::string word; status >> word && word != "RssAnon:";) {
  }
  usage found;
  if (!(status >> found.memory_kib)) throw std::runtime_error("cannot read its use of memory");
  found.descriptors = static_cast<std::size_t>(
      std::distance(std::filesystem::directory_iterator(folder / "fd"), {}));
  return found;
}

void server::check_remarks() const {
  const std::string all = process_.errors();
  std::istringstream lines(all);
  // A last line that has no newline yet may be only half written.
  for (std::string line; std::getline(lines, line) && (!lines.eof() || process_.ended());) {
    const auto is_in_line = [&](const char* text) { return line.find(text) != std::string::npos; };
    if (std::ranges::none_of(expected_remarks, is_in_line)) {
      throw std::runtime_error("it wrote to standard error:\n" + all);
    }
  }
}

void server::check_health() const {
  if (const auto end = process_.ended()) {
    throw std::runtime_error(fmt::format("it {}:\n{}", end->describe(), process_.errors()));
  }
  check_remarks();
}

void server::check_descriptors_return() const {
  if (!comes_true(patience_,
                  [this] { return present_usage().descriptors <= descriptors_at_start_; })) {
    throw std::runtime_error(
        fmt::format("with no client left it has {} descriptors, and began with {}",
                    present_usage().descriptors, descriptors_at_start_));
  }
}

void server::stop() const {
  check_health();
  ::kill(process_.pid(), SIGTERM);
  if (!comes_true(patience_, [this] { return process_.ended().has_value(); })) {
    throw std::runtime_error("a hang: it did not end on SIGTERM");
  }
  if (const tools::ending end = process_.wait(); !end.succeeded()) {
    throw std::runtime_error(
        fmt::format("on SIGTERM it {}:\n{}", end.describe(), process_.errors()));
  }
  check_remarks();
}

}  // namespace weft::soak
