// A bounded channel between the fibers of one core. It takes no lock, so it is faster than a
// channel from `make_channel`. Otherwise it behaves like one, including in `select`.
//
// Only pinned fibers and shard context on the core that made it may use it, or destroy its last
// sender or receiver. Any other use stops the program with a message, whether or not stealing is
// on.
#pragma once

#include <weft/core/channel.hpp>

#include <cstddef>

namespace weft {

template <class T>
class local_sender : public sender<T> {
 public:
  using sender<T>::sender;
};

template <class T>
class local_receiver : public receiver<T> {
 public:
  using receiver<T>::receiver;
};

template <class T>
struct local_channel {
  local_sender<T> tx;
  local_receiver<T> rx;
};

/// With a capacity of 0, each send waits for its receive.
template <class T>
local_channel<T> make_local_channel(std::size_t capacity) {
  const auto state = detail::make_pooled<detail::channel_state<T>>(
      capacity, &detail::core_base::pinned("make_local_channel()"));
  return {local_sender<T>(state), local_receiver<T>(state)};
}

}  // namespace weft
