#include "generator.hpp"

#include <weft/core/result.hpp>

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <array>
#include <deque>
#include <span>
#include <stdexcept>
#include <system_error>

namespace weft::compare {
namespace {

class generator {
 public:
  generator(std::vector<http_client>& connections, const schedule& planned)
      : connections_(connections),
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
      while (sent_ < requests_.size() && due(sent_) <= now()) send(sent_++);
      wait_until(sent_ < requests_.size() ? due(sent_) : give_up);
    }
    for (std::size_t index = 0; index < samples_.size(); ++index) {
      if (!samples_[index].answered) samples_[index].latency = give_up - due(index);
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
    http_client& connection = connections_[id];
    samples_[index].lag = now() - due(index);
    awaited_[id].push_back(index);
    connection.send_get(requests_[index].target);
    if (connection.has_queued()) watch(EPOLL_CTL_MOD, connection.fd(), EPOLLIN | EPOLLOUT, id);
  }

  void wait_until(time_point when) {
    if (std::exchange(alarm_time_, when) != when) {
      const duration since_boot = when.time_since_epoch();
      const itimerspec setting{
          .it_interval = {},
          .it_value = {.tv_sec = since_boot / std::chrono::seconds(1),
                       .tv_nsec = (since_boot % std::chrono::seconds(1)).count()}};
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
    http_client& connection = connections_[id];
    if ((events & EPOLLOUT) != 0) {
      connection.send_queued();
      if (!connection.has_queued()) watch(EPOLL_CTL_MOD, connection.fd(), EPOLLIN, id);
    }
    connection.receive();
    while (connection.next_response()) {
      if (awaited_[id].empty()) throw std::runtime_error("the server answered a request twice");
      const std::size_t index = awaited_[id].front();
      awaited_[id].pop_front();
      samples_[index].latency = now() - due(index);
      samples_[index].answered = true;
      ++answered_;
    }
  }

  std::vector<http_client>& connections_;
  const std::vector<planned_request>& requests_;
  std::vector<sample> samples_;
  std::vector<std::deque<std::size_t>> awaited_;  // by connection, oldest first
  descriptor set_;
  descriptor alarm_;
  time_point alarm_time_;
  time_point start_;
  std::size_t sent_ = 0;
  std::size_t answered_ = 0;
};

}  // namespace

std::vector<http_client> open_connections(const net::address& server, unsigned count) {
  std::vector<http_client> connections;
  connections.reserve(count);
  while (connections.size() < count) connections.emplace_back(server).get("/");
  return connections;
}

std::vector<sample> generate(std::vector<http_client>& connections, const schedule& planned,
                             duration patience) {
  return generator(connections, planned).run(patience);
}

}  // namespace weft::compare
