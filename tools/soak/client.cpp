#include "client.hpp"

#include <algorithm>
#include <thread>

namespace weft::soak {
namespace {

using namespace std::chrono_literals;

std::string bytes_of(const batch& requests) {
  std::string bytes;
  for (const request& each : requests) bytes += each.bytes;
  return bytes;
}

}  // namespace

client::client(unsigned number, model_maker make_model, const client_settings& settings,
               tally& done)
    : settings_(settings),
      done_(done),
      random_(settings.seed << 16 | number),
      model_(make_model(number, random_, done.total)) {}

void client::play_round(std::uint16_t port) {
  port_ = port;
  wait_up_to(2 * settings_.pause);
  const unsigned percentile = random_.below(100);
  if (percentile < 1) {
    stop_reading();
  } else if (percentile < 5) {
    stall_within_request();
  } else if (percentile < 8) {
    abandon_within_request();
  } else if (percentile < 12) {
    abandon_answer();
  } else if (percentile < 16) {
    leave();
  } else {
    batch requests(1 + random_.below(6));
    std::ranges::generate(requests, [this] { return model_->any(); });
    exchange(requests);
  }
}

void client::audit(std::uint16_t port) {
  port_ = port;
  exchange(model_->audit());
  leave();
}

wire& client::connected(bool narrow) {
  if (wire_) return *wire_;
  ++done_.connections;
  return wire_.emplace(port_, settings_.patience, narrow);
}

void client::leave() {
  connected().finish();
  wire_.reset();
}

void client::reset() {
  connected().abort();
  wire_.reset();
  ++done_.resets;
}

void client::wait_up_to(std::chrono::microseconds longest) {
  std::this_thread::sleep_for(random_.below(static_cast<std::size_t>(longest.count()) + 1) * 1us);
}

void client::check(const batch& sent) {
  for (const request& each : sent) {
    each.check_answer(connected());
    ++done_.answers;
  }
}

void client::exchange(const batch& requests) {
  connected().send(bytes_of(requests));
  check(requests);
}

void client::stall_within_request() {
  const request slow = model_->any();
  const std::size_t cut = 1 + random_.below(slow.bytes.size() - 1);
  connected().send(slow.bytes.substr(0, cut));
  wait_up_to(200ms);
  connected().send(slow.bytes.substr(cut));
  check({slow});
  ++done_.stalls;
}

void client::abandon_within_request() {
  const std::string bytes = model_->any().bytes;
  connected().send(bytes.substr(0, random_.below(bytes.size())));
  wait_up_to(1ms);
  reset();
}

void client::abandon_answer() {
  connected().send(model_->disposable().bytes);
  wait_up_to(1ms);
  reset();
}

void client::stop_reading() {
  leave();
  const batch requests = model_->flood();
  connected(true).send(bytes_of(requests));
  // The first answer is always awaited, since its request may have changed something.
  check({requests.front()});
  wait_up_to(300ms);
  ++done_.floods;
  if (random_.below(2) == 0) return reset();
  check({requests.begin() + 1, requests.end()});
}

}  // namespace weft::soak
