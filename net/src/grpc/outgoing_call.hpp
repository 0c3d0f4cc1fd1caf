// One call of a client.
//
// A call that has one request keeps it until the server has answered, so that the reader can send
// it again if the server refuses the stream. `lock_` guards the change of `carrier_` against a
// `cancel` from another fiber. Any other call changes it only in `begin`, so its writer needs no
// lock.
#pragma once

#include "net/src/grpc/balancer.hpp"
#include "net/src/grpc/framing.hpp"

#include <atomic>

namespace weft::grpc::detail {

class outgoing_call {
 public:
  explicit outgoing_call(balancer& servers) noexcept
      : servers_(servers), messages_(servers.options.message_bytes, code::internal) {}
  outgoing_call(const outgoing_call&) = delete;
  outgoing_call& operator=(const outgoing_call&) = delete;
  ~outgoing_call() { cancel(); }

  /// With `only_request`, the call has no other.
  result<void> begin(std::string_view path, const std::string* only_request,
                     const call_options& options);

  result<void> write(std::string_view message);
  void finish_writing();
  void cancel() noexcept;

  // These are for the reader.
  result<void> await_headers();
  next<std::string> read();
  [[nodiscard]] reply_metadata received() const;

 private:
  struct carrier {
    balancer::choice server;
    std::shared_ptr<http::detail::h2::stream> stream;
  };

  result<void> open_stream();
  next<std::string> assemble();
  [[nodiscard]] status status_at_end() const;
  [[nodiscard]] status status_of_failure(std::error_code failure) const;
  status end_with(status ended);
  [[nodiscard]] http::detail::h2::stream& stream() const noexcept { return *carrier_.stream; }

  balancer& servers_;
  std::string path_;
  std::vector<http::field> metadata_;
  std::optional<std::string> only_request_;  // It is framed.
  bool has_one_request_ = false;
  bool waits_for_ready_ = false;
  time_point deadline_ = never;
  int refusals_ = 0;

  weft::detail::spin_lock lock_;
  carrier carrier_;
  // Each side sets its own of these and then reads the other, so a `cancel` is never missed.
  std::atomic<bool> is_cancelled_{false};
  std::atomic<bool> is_choosing_{false};

  message_assembler messages_;
  bool has_headers_ = false;
  std::optional<status> ended_;
};

}  // namespace weft::grpc::detail
