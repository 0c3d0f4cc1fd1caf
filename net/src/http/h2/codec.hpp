// Turns one HTTP/2 connection's bytes into events, and its frames into bytes. It does no I/O.
//
// It is an interface so that only one file needs nghttp2. Every call is made under the link's lock,
// and none suspends. The events are calls of members of `link` and `stream`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace weft::http::detail::h2 {

class link;
class stream;

/// Why a stream or a connection ends, with the numbers of RFC 9113.
enum class reason : std::uint8_t {
  no_error = 0,
  internal_error = 2,
  refused_stream = 7,
  cancel = 8,
  enhance_your_calm = 11,
  inadequate_security = 12,
};

/// Its name may be in any letter case.
struct header_view {
  std::string_view name;
  std::string_view value;
};

struct link_settings {
  bool is_server = false;
  std::size_t most_streams = 0;  ///< How many the peer may open.
  std::size_t header_bytes = 0;
  unsigned control_frames_per_second = 0;
  bool response_ends_request = false;  ///< A client then sends nothing after the response's end.
};

/// After a fault that the connection cannot survive, it is finished, and its members do nothing.
class codec {
 public:
  virtual ~codec() = default;

  virtual void feed(std::string_view bytes) noexcept = 0;

  /// Appends frames to `output`, until that has `enough` bytes or none is ready.
  virtual void gather(std::string& output, std::size_t enough) noexcept = 0;

  [[nodiscard]] virtual bool has_output() const noexcept = 0;
  [[nodiscard]] virtual std::size_t queued_frames() const noexcept = 0;

  /// Whether nothing more is to be read or written.
  [[nodiscard]] virtual bool is_finished() const noexcept = 0;

  /// How many streams a client may have open. It is 0 once either side is leaving.
  [[nodiscard]] virtual std::size_t streams_allowed() const noexcept = 0;

  /// A body is taken from `source` later. The first returns the stream's number, or -1.
  virtual std::int32_t send_request(stream& source, std::span<const header_view> head,
                                    bool has_body) = 0;
  virtual void send_response(stream& source, std::span<const header_view> head, bool has_body) = 0;
  virtual void send_continue(std::int32_t id) = 0;

  /// The stream has more of its body, or its end.
  virtual void resume(std::int32_t id) noexcept = 0;

  /// The peer may send `count` more bytes on the stream.
  virtual void consume(std::int32_t id, std::size_t count) noexcept = 0;
  virtual void set_window(std::int32_t id, std::int32_t bytes) noexcept = 0;

  virtual void reset(std::int32_t id, reason why) noexcept = 0;
  virtual void ping() noexcept = 0;

  /// Asks the client to open no more streams, and calls `go_away` once it has heard that.
  virtual void announce_leaving() noexcept = 0;

  /// Takes no more streams, and is finished when the open ones have ended.
  virtual void go_away() noexcept = 0;

  /// Is finished as soon as the peer has been told.
  virtual void terminate(reason why) noexcept = 0;
};

/// Throws `std::runtime_error` in a build without nghttp2.
std::unique_ptr<codec> make_codec(link& owner, const link_settings& settings);

}  // namespace weft::http::detail::h2
