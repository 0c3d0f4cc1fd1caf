// One request of a client, and its response.
//
// A short request is sent before the response is read. Any other is sent by a fiber of its own, the
// uploader, since a server may answer before it has read everything. Until the uploader is joined,
// the reader looks only at the two atomics. If the body's source fails, the uploader resets the
// connection, which ends the reader's wait and keeps the server from taking the body for complete.
#pragma once

#include <weft/core/event.hpp>
#include <weft/core/spawn.hpp>
#include "net/src/http/client/connection_pool.hpp"
#include "net/src/http/client/request_writer.hpp"
#include "net/src/http/message_reader.hpp"

#include <atomic>
#include <exception>

namespace weft::http::detail {

class exchange {
 public:
  explicit exchange(connection_pool& pool, client_request asked) noexcept
      : request(std::move(asked)), pool_(pool) {}
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange() { end(); }

  /// Sends `request` to `where`, and reads the head of the final response.
  result<void> begin(std::uint64_t most_bytes);

  body_piece read_body();
  [[nodiscard]] bool is_ready();

  /// Gives up the connection. After that, `request` and `where` may be changed for another `begin`.
  void end() noexcept;

  client_request request;
  url where;
  parsed_head head;
  field_list headers;

 private:
  // These two are for a step that has them.
  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  [[nodiscard]] connection_pool::lease& lease() noexcept { return *lease_; }
  [[nodiscard]] message_reader& reader() noexcept { return *reader_; }
  // NOLINTEND(bugprone-unchecked-optional-access)

  result<void> try_once(std::uint64_t most_bytes);
  void upload() noexcept;
  result<void> read_head(std::uint64_t most_bytes);
  [[nodiscard]] bool may_retry(std::error_code error) noexcept;
  [[nodiscard]] bool awaits_upload() noexcept;
  std::error_code cause_of(std::error_code error);

  template <class F>
  auto patiently(const F& read);

  connection_pool& pool_;
  std::string request_head_;
  std::optional<connection_pool::lease> lease_;
  std::optional<message_reader> reader_;
  bool has_heard_ = false;
  std::error_code failure_;

  sending_outcome sent_;
  std::exception_ptr source_exception_;
  std::atomic<time_point> upload_ended_{};
  std::atomic<bool> upload_was_given_up_{false};
  event upload_is_over_;
  task<> uploader_;
};

}  // namespace weft::http::detail
