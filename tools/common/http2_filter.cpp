#include "http2_filter.hpp"

#include <fmt/core.h>
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <unordered_map>

namespace weft::tools {
namespace {

/// It is so large that flow control does not hold a reply back.
constexpr std::int32_t receive_window = 1 << 30;

template <class Status>
Status checked_by_nghttp2(Status status) {
  if (status >= 0) return status;
  throw std::runtime_error(fmt::format("HTTP/2 with the server has failed: {}",
                                       nghttp2_strerror(static_cast<int>(status))));
}

std::uint8_t* octets_in(std::string& text) noexcept {
  return reinterpret_cast<std::uint8_t*>(text.data());
}

std::string_view text_in(const std::uint8_t* octets, std::size_t size) noexcept {
  return {reinterpret_cast<const char*>(octets), size};
}

}  // namespace

struct http2_filter::session {
  struct stream {
    std::string body;
    std::size_t sent = 0;
    http2_reply reply{};
    bool answered = false;
  };

  session();

  void open(http2_request& request);

  [[nodiscard]] stream* find(std::int32_t id) {
    const auto found = streams.find(id);
    return found == streams.end() ? nullptr : &found->second;
  }

  static session& of(void* self) noexcept { return *static_cast<session*>(self); }

  static ssize_t on_body_wanted(nghttp2_session* /*handle*/, std::int32_t id, std::uint8_t* into,
                                std::size_t room, std::uint32_t* flags,
                                nghttp2_data_source* /*source*/, void* self) {
    stream* const found = of(self).find(id);
    if (found == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const std::size_t count = found->body.copy(reinterpret_cast<char*>(into), room, found->sent);
    found->sent += count;
    if (found->sent == found->body.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }

  /// The final status replaces any interim one.
  static int on_header(nghttp2_session* /*handle*/, const nghttp2_frame* frame,
                       const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                       std::size_t value_size, std::uint8_t /*flags*/, void* self) {
    if (text_in(name, name_size) != ":status") return 0;
    if (stream* const found = of(self).find(frame->hd.stream_id)) {
      const std::string_view digits = text_in(value, value_size);
      std::from_chars(digits.data(), digits.data() + digits.size(), found->reply.status);
    }
    return 0;
  }

  static int on_data(nghttp2_session* /*handle*/, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* data, std::size_t size, void* self) {
    if (stream* const found = of(self).find(id)) found->reply.body += text_in(data, size);
    return 0;
  }

  static int on_frame(nghttp2_session* /*handle*/, const nghttp2_frame* frame, void* self) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_GOAWAY) of(self).closing = true;
    if (head.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR) {
      of(self).failure = fmt::format("the server has ended a connection with an error ({})",
                                     nghttp2_http2_strerror(frame->goaway.error_code));
    }
    const bool ends_reply = (head.type == NGHTTP2_HEADERS || head.type == NGHTTP2_DATA) &&
                            (head.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (stream* const found = ends_reply ? of(self).find(head.stream_id) : nullptr) {
      found->answered = true;
      of(self).replies->push_back(std::move(found->reply));
    }
    return 0;
  }

  /// nghttp2 sends GOAWAY by itself only if the server has broken the protocol.
  static int on_frame_sent(nghttp2_session* /*handle*/, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type != NGHTTP2_GOAWAY) return 0;
    of(self).failure = fmt::format("the server does not speak HTTP/2, or has broken its rules ({})",
                                   nghttp2_http2_strerror(frame->goaway.error_code));
    return 0;
  }

  /// The streams that a GOAWAY leaves out count as refused too.
  static int on_close(nghttp2_session* /*handle*/, std::int32_t id, std::uint32_t error,
                      void* self) {
    const auto closed = of(self).streams.extract(id);
    if (closed.empty() || closed.mapped().answered) return 0;
    if (error == NGHTTP2_REFUSED_STREAM) {
      of(self).closing = true;
    } else {
      of(self).failure = fmt::format("a stream was reset before the server had answered it ({})",
                                     nghttp2_http2_strerror(error));
    }
    return 0;
  }

  std::deque<http2_request> waiting;
  std::unordered_map<std::int32_t, stream> streams;
  // Where the present call of `receive` wants the replies.
  std::deque<http2_reply>* replies = nullptr;
  bool closing = false;
  // A callback leaves its error here, since it must not throw through nghttp2.
  std::string failure;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> handle{nullptr, nghttp2_session_del};
};

http2_filter::session::session() {
  nghttp2_session_callbacks* callbacks = nullptr;
  checked_by_nghttp2(nghttp2_session_callbacks_new(&callbacks));
  const std::shared_ptr<nghttp2_session_callbacks> own_callbacks(callbacks,
                                                                 nghttp2_session_callbacks_del);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);

  nghttp2_option* options = nullptr;
  checked_by_nghttp2(nghttp2_option_new(&options));
  const std::shared_ptr<nghttp2_option> own_options(options, nghttp2_option_del);
  // Until the server has stated its limit, a second stream might be refused.
  nghttp2_option_set_peer_max_concurrent_streams(options, 1);

  nghttp2_session* made = nullptr;
  checked_by_nghttp2(nghttp2_session_client_new2(&made, callbacks, this, options));
  handle.reset(made);
  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, receive_window}}};
  checked_by_nghttp2(
      nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  checked_by_nghttp2(
      nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0, receive_window));
}

void http2_filter::session::open(http2_request& request) {
  std::vector<nghttp2_nv> fields;
  fields.reserve(request.fields.size());
  for (auto& [name, value] : request.fields) {
    fields.push_back(
        {octets_in(name), octets_in(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  const nghttp2_data_provider body{.source = {}, .read_callback = on_body_wanted};
  const std::int32_t id =
      checked_by_nghttp2(nghttp2_submit_request(handle.get(), nullptr, fields.data(), fields.size(),
                                                request.body.empty() ? nullptr : &body, nullptr));
  streams.emplace(id, stream{.body = std::move(request.body), .reply = {.tag = request.tag}});
}

bool has_http2_filter() noexcept {
  return true;
}

http2_filter::http2_filter() : session_(std::make_shared<session>()) {}

void http2_filter::submit(http2_request&& request) {
  session_->waiting.push_back(std::move(request));
}

void http2_filter::flush(std::string& wire) {
  session& state = *session_;
  const std::size_t most_streams = nghttp2_session_get_remote_settings(
      state.handle.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  for (std::size_t size = 1; size > 0;) {
    // Sending can close a stream, so there may be room again after each frame.
    while (!state.closing && !state.waiting.empty() && state.streams.size() < most_streams) {
      state.open(state.waiting.front());
      state.waiting.pop_front();
    }
    const std::uint8_t* bytes = nullptr;
    size = static_cast<std::size_t>(
        checked_by_nghttp2(nghttp2_session_mem_send(state.handle.get(), &bytes)));
    if (size > 0) wire += text_in(bytes, size);
  }
  if (!state.failure.empty()) throw std::runtime_error(state.failure);
}

bool http2_filter::receive(std::string_view bytes, std::deque<http2_reply>& replies) {
  session& state = *session_;
  state.replies = &replies;
  checked_by_nghttp2(nghttp2_session_mem_recv(
      state.handle.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
  return !state.closing ||
         std::ranges::any_of(state.streams, [](const auto& each) { return !each.second.answered; });
}

}  // namespace weft::tools
