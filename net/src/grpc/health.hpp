// The standard health service, grpc.health.v1.Health.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/event.hpp>
#include <weft/net/grpc/server.hpp>

#include <map>
#include <memory>
#include <string>

namespace weft::grpc::detail {

/// Which services there are, and which of them their program has turned off. Any fiber may use it.
class health_board {
 public:
  /// Adds the methods Check and Watch, which keep `board` alive.
  static void serve(const std::shared_ptr<health_board>& board, server& methods);

  /// Adds the service as serving, unless it is known.
  void add(std::string_view service);
  void set(std::string_view service, bool is_serving);

 private:
  /// These have the numbers of ServingStatus in health.proto.
  enum class verdict : char { serving = 1, not_serving = 2, unknown_service = 3 };

  struct reading {
    verdict found;
    std::shared_ptr<event> next_change;
  };

  reading read(const std::string& service);
  result<std::string> check(const std::string& request);
  result<void> watch(const std::string& request, server_stream<>& call);

  weft::detail::spin_lock lock_;
  std::map<std::string, bool, std::less<>> is_serving_{{"", true}};
  std::shared_ptr<event> changed_ = std::make_shared<event>();
};

}  // namespace weft::grpc::detail
