// One mutex guards the map, the queue and each look-up's `callers` and `started`. The thread writes
// `found` before it sets `done`, and callers read it after.
#include "net/src/lookup_threads.hpp"

#include <weft/core/event.hpp>
#include "reactor/src/runtime/thread.hpp"
#include "reactor/src/sim/simulated_world.hpp"

#include <netdb.h>
#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace weft::net::detail {
namespace {

using addresses = result<std::vector<address>>;

class resolver_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "getaddrinfo"; }
  [[nodiscard]] std::string message(int code) const override { return ::gai_strerror(code); }
};

std::error_code resolver_error(int status) {
  static const auto& category = *new resolver_category;  // a thread may outlive the statics
  return {status, category};
}

addresses ask_simulation(weft::detail::simulated_world& world, const host_and_port& name) {
  const result<std::string> found = world.look_up(name.host);
  if (!found) return found.error();
  if (found->empty()) return resolver_error(EAI_NONAME);
  return std::vector{address::parse(join_host_port(*found, name.port)).value()};
}

addresses ask_resolver(const host_and_port& name) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const std::string port = std::to_string(name.port);
  const int status = ::getaddrinfo(name.host.c_str(), port.c_str(), &hints, &first);
  if (status != 0) return status == EAI_SYSTEM ? last_os_error() : resolver_error(status);

  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  std::vector<address> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const address next(each->ai_addr, each->ai_addrlen);
    if (std::ranges::find(found, next) == found.end()) found.push_back(next);
  }
  return found;
}

class lookup_threads {
 public:
  static lookup_threads& instance() {
    static auto* const threads =
        new lookup_threads;  // never destroyed: a thread may outlive `main`
    return *threads;
  }

  addresses await(const host_and_port& name) {
    const auto shared = join(name);
    if (!shared) return shared.error();
    lookup& wanted = **shared;
    if (const auto answered = wanted.done.wait(); !answered) {
      leave(wanted);
      return answered.error();
    }
    return wanted.found;
  }

 private:
  /// Beyond this limit, names wait for a thread. Each thread holds a socket while it waits for the
  /// name server.
  static constexpr unsigned most_threads = 1024;
  static constexpr std::size_t stack_size = std::size_t{1} << 20;

  struct lookup {
    host_and_port name;
    std::list<std::shared_ptr<lookup>>::iterator place_in_queue{};
    unsigned callers = 1;
    bool started = false;
    addresses found = std::errc::not_enough_memory;
    event done{};
  };

  result<std::shared_ptr<lookup>> join(const host_and_port& name) {
    const std::lock_guard held(mutex_);
    if (const auto known = in_progress_.find(name); known != in_progress_.end()) {
      ++known->second->callers;
      return known->second;
    }
    // Everything that can throw comes before the queue is changed.
    std::list added{std::make_shared<lookup>()};
    std::shared_ptr<lookup> fresh = added.front();
    fresh->name = name;
    fresh->place_in_queue = added.begin();
    in_progress_.emplace(name, fresh);
    if (const auto started = add_thread(); !started && threads_ == 0) {
      in_progress_.erase(name);
      return started.error();
    }
    queue_.splice(queue_.end(), added);
    return fresh;
  }

  void leave(lookup& unwanted) noexcept {
    const std::lock_guard held(mutex_);
    if (--unwanted.callers > 0 || unwanted.started) return;
    in_progress_.erase(unwanted.name);
    queue_.erase(unwanted.place_in_queue);
  }

  result<void> add_thread() noexcept {
    if (threads_ == most_threads) return {};
    const auto main = [](void* self) -> void* {
      static_cast<lookup_threads*>(self)->serve();
      return nullptr;
    };
    const auto started =
        weft::detail::start_thread("weft-resolver", main, this, {.most = stack_size});
    if (!started) return started.error();
    ::pthread_detach(*started);
    ++threads_;
    return {};
  }

  void serve() noexcept {
    std::unique_lock held(mutex_);
    while (!queue_.empty()) {
      const std::shared_ptr<lookup> next = std::move(queue_.front());
      queue_.pop_front();
      next->started = true;
      held.unlock();
      try {
        next->found = ask_resolver(next->name);
      } catch (const std::bad_alloc&) {
        // `found` starts out as `not_enough_memory`, so there is nothing to record.
      }
      held.lock();
      in_progress_.erase(next->name);
      next->done.set();
    }
    --threads_;
  }

  std::mutex mutex_;
  std::map<host_and_port, std::shared_ptr<lookup>> in_progress_;
  std::list<std::shared_ptr<lookup>> queue_;
  unsigned threads_ = 0;
};

}  // namespace

addresses look_up(const host_and_port& name) {
  if (auto* const world = weft::detail::simulated_world::current())
    return ask_simulation(*world, name);
  return lookup_threads::instance().await(name);
}

}  // namespace weft::net::detail
