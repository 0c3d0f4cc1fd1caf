#include "soak.hpp"

#include "server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <deque>
#include <future>
#include <stdexcept>
#include <thread>

namespace weft::soak {
namespace {

using namespace std::chrono_literals;

void say(const std::string& line) {
  fmt::print("{}\n", line);
  static_cast<void>(std::fflush(stdout));
}

/// One server, with its clients.
class trial {
 public:
  trial(const plan& chosen, std::string program, std::vector<std::string> options, model_maker make)
      : plan_(chosen), name_(std::move(program)), command_(std::move(options)) {
    const config& settings = chosen.servers;
    command_.insert(command_.begin(),
                    {chosen.programs / name_, "--bind=127.0.0.1", "--port=0",
                     fmt::format("--cores={}", settings.cores),
                     fmt::format("--steal={}", to_string(settings.steal)),
                     fmt::format("--backend={}", to_string(settings.backend)),
                     fmt::format("--chaos={}", settings.chaos),
                     // A busy machine can hold a core up for longer than is usual.
                     "--weft-stall-ms=10000"});
    for (unsigned number = 0; number < chosen.clients; ++number) {
      clients_.emplace_back(number, make, chosen.manners, done_);
    }
    blaming_server([this] { start_server(); });
  }
  trial(const trial&) = delete;
  trial& operator=(const trial&) = delete;

  ~trial() { stopping_ = true; }

  void start_clients() {
    for (client& each : clients_) {
      playing_.push_back(std::async(std::launch::async, [this, &each, port = server_->port()] {
        while (!stopping_) each.play_round(port);
      }));
    }
  }

  /// Samples the server's memory and descriptors. `quarter` is the current quarter of the run,
  /// counted from 0.
  void sample(std::size_t quarter) {
    blaming_server([&] {
      server_->check_health();
      for (std::future<void>& each : playing_) {
        if (each.wait_for(0s) == std::future_status::ready) each.get();
      }
      samples_.at(quarter).push_back(server_->present_usage());
    });
  }

  [[nodiscard]] std::string progress() const {
    const usage present = server_->present_usage();
    return fmt::format("{} {} answers, {} KiB, {} descriptors", name_, done_.answers.load(),
                       present.memory_kib, present.descriptors);
  }

  /// Makes the final checks. If `durable` is set, all that the server acknowledged must still be
  /// there after a restart.
  void conclude(bool durable) {
    blaming_server([&] {
      stopping_ = true;
      for (std::future<void>& each : playing_) each.get();
      audit();
      const std::string memory =
          check_flat("memory (KiB)", &usage::memory_kib, plan_.memory_slack_kib);
      const std::string descriptors =
          check_flat("descriptors", &usage::descriptors, 16 + 2 * clients_.size());
      server_->check_descriptors_return();
      const std::chrono::duration<double> cpu_time = server_->cpu_time();
      server_->stop();
      if (durable) {
        start_server();
        audit();
        server_->stop();
      }
      say(fmt::format(
          "{}: {} answers checked; {} connections, {} resets, {} stalls, {} floods left "
          "unread; {}; {}; {:.1f} s of CPU",
          name_, done_.answers.load(), done_.connections.load(), done_.resets.load(),
          done_.stalls.load(), done_.floods.load(), memory, descriptors, cpu_time.count()));
    });
  }

 private:
  void start_server() { server_ = std::make_unique<server>(command_, plan_.manners.patience); }

  void audit() {
    for (client& each : clients_) each.audit(server_->port());
  }

  void blaming_server(const auto& step) {
    try {
      step();
    } catch (const std::exception& failure) {
      throw std::runtime_error(fmt::format("{}: {}", name_, failure.what()));
    }
  }

  [[nodiscard]] std::size_t median(std::size_t quarter, std::size_t usage::* figure) const {
    std::vector<usage> sorted = samples_.at(quarter);
    std::ranges::sort(sorted, {}, figure);
    return sorted.at(sorted.size() / 2).*figure;
  }

  std::string check_flat(const char* what, std::size_t usage::* figure, std::size_t slack) const {
    const std::size_t early = median(1, figure);
    const std::size_t late = median(3, figure);
    if (late > early + slack) {
      throw std::runtime_error(
          fmt::format("{} grew from {} to {}, by more than {}", what, early, late, slack));
    }
    return fmt::format("{} went from {} to {}", what, early, late);
  }

  const plan& plan_;
  std::string name_;
  std::vector<std::string> command_;
  std::unique_ptr<server> server_;
  std::array<std::vector<usage>, 4> samples_;
  tally done_;
  std::deque<client> clients_;
  std::atomic<bool> stopping_{false};
  // This member is last, so that the threads end before what they use is destroyed.
  std::vector<std::future<void>> playing_;
};

}  // namespace

void run(const plan& chosen) {
  // The segments are small, so that the log is compacted all the time.
  trial kv(chosen, "weft-kv", {"--dir=" + chosen.data.string(), "--segment-size=262144"},
           make_kv_model);
  trial httpd(chosen, "weft-httpd", {}, make_http_model);
  kv.start_clients();
  httpd.start_clients();

  const std::chrono::milliseconds period = chosen.length < 1min ? 50ms : 1s;
  const auto samples = static_cast<std::size_t>(chosen.length / period);
  for (std::size_t taken = 0; taken < samples; ++taken) {
    std::this_thread::sleep_for(period);
    kv.sample(taken * 4 / samples);
    httpd.sample(taken * 4 / samples);
    if (const auto elapsed = period * static_cast<long>(taken + 1); elapsed % 1min == 0ms) {
      say(fmt::format("{:3} min: {}; {}", elapsed / 1min, kv.progress(), httpd.progress()));
    }
  }
  httpd.conclude(false);
  kv.conclude(true);
}

}  // namespace weft::soak
