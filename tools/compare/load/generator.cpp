#include "compare/load/generator.hpp"

#include <weft/core/result.hpp>
#include "common/interruption.hpp"
#include "compare/load/wire.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <algorithm>
#include <array>
#include <deque>
#include <span>
#include <stdexcept>
#include <system_error>

namespace weft::compare {
namespace {

class generator {
 public:
  generator(std::vector<client>& connections, const load& offered, const schedule& planned)
      : connections_(connections),
        offered_(offered),
        requests_(planned.requests),
        samples_(requests_.size()),
        awaited_(connections.size()),
        set_(::epoll_create1(EPOLL_CLOEXEC)),
        alarm_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
    watch(EPOLL_CTL_ADD, alarm_.get(), EPOLLIN | EPOLLET, alarm_id);
    for (unsigned id = 0; id < connections.size(); ++id) {
      watch(EPOLL_CTL_ADD, connections[id].fd(), EPOLLIN, id);
    }
  }

  std::vector<sample> run(duration patience) {
    start_ = now() + std::chrono::milliseconds(1);
    const time_point give_up = requests_.empty() ? start_ : due(requests_.size() - 1) + patience;
    while (answered_ < requests_.size() && now() < give_up) {
      tools::throw_if_interrupted();
      // Send only a few at a time, so that a generator which is behind still reads its replies.
      for (int burst = 0; burst < 64 && sent_ < requests_.size() && due(sent_) <= now(); ++burst) {
        send(sent_++);
      }
      wait_until(sent_ < requests_.size() ? due(sent_) : give_up);
    }
    for (std::size_t index = 0; index < samples_.size(); ++index) {
      if (!samples_[index].answered) samples_[index].latency = give_up - due(index);
      if (index >= sent_) samples_[index].lag = samples_[index].latency;
    }
    return std::move(samples_);
  }

 private:
  static constexpr unsigned alarm_id = ~0U;

  [[nodiscard]] time_point due(std::size_t index) const { return start_ + requests_[index].at; }

  void watch(int operation, int fd, unsigned events, unsigned id) {
    epoll_event event{.events = events, .data = {.u32 = id}};
    if (::epoll_ctl(set_.get(), operation, fd, &event) != 0) {
      throw std::system_error(last_os_error(), "cannot set up the generator");
    }
  }

  void send(std::size_t index) {
    const unsigned id = requests_[index].connection;
    client& connection = connections_[id];
    samples_[index].lag = now() - due(index);
    awaited_[id].push_back(index);
    if (connection.has_ended()) return start_again(id);
    if (offered_.http2) {
      connection.send_stream(requests_[index], index);
    } else {
      connection.send(encode(offered_, requests_[index]));
    }
    if (connection.has_queued()) watch(EPOLL_CTL_MOD, connection.fd(), EPOLLIN | EPOLLOUT, id);
  }

  void start_again(unsigned id) {
    client& connection = connections_[id];
    connection.reconnect();
    if (offered_.http2) {
      for (const std::size_t index : awaited_[id]) connection.send_stream(requests_[index], index);
    } else {
      std::string unanswered;
      for (const std::size_t index : awaited_[id]) unanswered += encode(offered_, requests_[index]);
      connection.send(unanswered);
    }
    watch(EPOLL_CTL_ADD, connection.fd(), connection.has_queued() ? EPOLLIN | EPOLLOUT : EPOLLIN,
          id);
  }

  void wait_until(time_point when) {
    if (std::exchange(alarm_time_, when) != when) {
      const itimerspec setting{.it_interval = {}, .it_value = to_timespec(when.time_since_epoch())};
      ::timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
    }
    std::array<epoll_event, 64> events{};
    const int count = ::epoll_wait(set_.get(), events.data(), events.size(), -1);
    for (const auto& event :
         std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
      if (event.data.u32 != alarm_id) attend(event.data.u32, event.events);
    }
  }

  void attend(unsigned id, unsigned events) {
    client& connection = connections_[id];
    if ((events & EPOLLOUT) != 0) {
      connection.send_queued();
      if (!connection.has_queued()) watch(EPOLL_CTL_MOD, connection.fd(), EPOLLIN, id);
    }
    connection.receive();
    offered_.http2 ? take_streams(id) : take_replies(id);
    if (!connection.has_ended()) {
      // The end of a TLS handshake releases the requests that have waited for it.
      if (connection.has_queued()) watch(EPOLL_CTL_MOD, connection.fd(), EPOLLIN | EPOLLOUT, id);
      return;
    }
    watch(EPOLL_CTL_DEL, connection.fd(), 0, id);
    if (awaited_[id].empty()) return;  // The next request will make a new connection.
    connection.require_progress();
    start_again(id);
  }

  void take_replies(unsigned id) {
    client& connection = connections_[id];
    while (connection.has_received()) {
      if (awaited_[id].empty())
        throw std::runtime_error("the server sent more than it was asked for");
      const std::size_t index = awaited_[id].front();
      const request_class& asked = offered_.classes[requests_[index].kind];
      const reply answer = connection.take_reply(asked);
      if (answer.text.empty()) return;
      awaited_[id].pop_front();
      record(index, answer.is_error);
    }
  }

  void take_streams(unsigned id) {
    while (const auto answer = connections_[id].take_stream()) {
      const std::size_t index = answer->tag;
      awaited_[id].erase(std::ranges::lower_bound(awaited_[id], index));
      record(index, is_expected_error(offered_, offered_.classes[requests_[index].kind], *answer));
    }
  }

  void record(std::size_t index, bool is_error) {
    samples_[index].latency = now() - due(index);
    samples_[index].answered = true;
    samples_[index].is_error = is_error;
    ++answered_;
  }

  std::vector<client>& connections_;
  const load& offered_;
  const std::vector<planned_request>& requests_;
  std::vector<sample> samples_;
  // The indices of each connection's unanswered requests, oldest first.
  std::vector<std::deque<std::size_t>> awaited_;
  descriptor set_;
  descriptor alarm_;
  time_point alarm_time_;
  time_point start_;
  std::size_t sent_ = 0;
  std::size_t answered_ = 0;
};

}  // namespace

std::vector<client> open_connections(const net::address& server, const load& offered,
                                     unsigned count) {
  const auto commonest = std::ranges::max_element(offered.classes, {}, &request_class::share);
  const planned_request trial{
      .at = {}, .kind = static_cast<unsigned>(commonest - offered.classes.begin()), .key = 1};
  std::vector<client> connections;
  connections.reserve(count);
  while (connections.size() < count) connections.emplace_back(server, offered).exchange(trial);
  return connections;
}

std::vector<sample> generate(std::vector<client>& connections, const load& offered,
                             const schedule& planned, duration patience) {
  return generator(connections, offered, planned).run(patience);
}

}  // namespace weft::compare
