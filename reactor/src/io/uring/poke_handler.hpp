// The one signal that the runtime sends to its own cores: for pokes, and for their backtraces.
#pragma once

#include <memory>

namespace weft::detail {

/// The handler is installed for as long as any of these lives.
class poke_handler {
 public:
  explicit poke_handler(int signal);

 private:
  std::shared_ptr<const void> action_;
};

}  // namespace weft::detail
