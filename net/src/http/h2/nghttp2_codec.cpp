#include <weft/net/http/version.hpp>
#include "net/src/http/h2/link.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

namespace weft::http::detail::h2 {
namespace {

constexpr std::int32_t largest_number = std::numeric_limits<std::int32_t>::max();

/// The connection's window reopens as soon as data arrives, so that a stream which nobody reads
/// holds up no other. It is the streams' own windows that bound the memory.
constexpr std::int32_t connection_window = 16 << 20;

/// The answer to this ping shows that the client has heard that the server is leaving.
constexpr std::array<std::uint8_t, 8> farewell{'l', 'e', 'a', 'v', 'i', 'n', 'g', '.'};

std::string_view text_at(const std::uint8_t* bytes, std::size_t size) noexcept {
  return {reinterpret_cast<const char*>(bytes), size};
}

std::uint32_t as_setting(std::size_t value) noexcept {
  return static_cast<std::uint32_t>(std::min<std::size_t>(value, largest_number));
}

template <class T>
auto make_owned(int (*make)(T**), void (*destroy)(T*)) {
  T* made = nullptr;
  if (make(&made) != 0) throw std::bad_alloc();
  return std::unique_ptr<T, void (*)(T*)>(made, destroy);
}

class nghttp2_codec final : public codec {
 public:
  nghttp2_codec(link& owner, const link_settings& settings) : owner_(owner) {
    const auto options = make_owned(nghttp2_option_new, nghttp2_option_del);
    nghttp2_option_set_no_auto_window_update(options.get(), 1);
    nghttp2_option_set_no_closed_streams(options.get(), 1);
    // The link has its own limits for these things.
    nghttp2_option_set_stream_reset_rate_limit(options.get(), largest_number, largest_number);
    nghttp2_option_set_max_send_header_block_length(options.get(), largest_number);
    const auto make =
        settings.is_server ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
    if (make(&session_, callbacks().get(), this, options.get()) != 0) throw std::bad_alloc();

    const std::array<nghttp2_settings_entry, 3> own{{
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, as_setting(settings.most_streams)},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, as_setting(settings.header_bytes)},
        settings.is_server ? nghttp2_settings_entry{NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}
                           : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
    }};
    check(nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, own.data(), own.size()));
    set_window(0, connection_window);
  }
  nghttp2_codec(const nghttp2_codec&) = delete;
  nghttp2_codec& operator=(const nghttp2_codec&) = delete;
  ~nghttp2_codec() override { nghttp2_session_del(session_); }

  void feed(std::string_view bytes) noexcept override {
    const auto* const data = reinterpret_cast<const std::uint8_t*>(bytes.data());
    if (!is_broken_ && nghttp2_session_mem_recv(session_, data, bytes.size()) < 0)
      is_broken_ = true;
  }

  void gather(std::string& output, std::size_t enough) noexcept override {
    try {
      while (!is_broken_ && output.size() < enough) {
        const std::uint8_t* frame = nullptr;
        const ssize_t size = nghttp2_session_mem_send(session_, &frame);
        is_broken_ |= size < 0;
        if (size <= 0) return;
        output += text_at(frame, static_cast<std::size_t>(size));
      }
    } catch (const std::bad_alloc&) {
      is_broken_ = true;
    }
  }

  [[nodiscard]] bool has_output() const noexcept override {
    return !is_broken_ && nghttp2_session_want_write(session_) != 0;
  }

  [[nodiscard]] std::size_t queued_frames() const noexcept override {
    return is_broken_ ? 0 : nghttp2_session_get_outbound_queue_size(session_);
  }

  [[nodiscard]] bool is_finished() const noexcept override {
    return is_broken_ || (nghttp2_session_want_read(session_) == 0 && !has_output());
  }

  [[nodiscard]] std::size_t streams_allowed() const noexcept override {
    if (is_broken_ || has_gone_away_ || nghttp2_session_check_request_allowed(session_) == 0)
      return 0;
    return nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  }

  std::int32_t send_request(stream& source, std::span<const header_view> head,
                            bool has_body) override {
    if (is_broken_) return -1;
    const nghttp2_data_provider body{{.ptr = &source}, provide};
    const std::int32_t id = nghttp2_submit_request(session_, nullptr, pairs_of(head), head.size(),
                                                   has_body ? &body : nullptr, &source);
    check(id);
    return std::max(id, -1);
  }

  void send_response(stream& source, std::span<const header_view> head, bool has_body) override {
    if (is_broken_) return;
    const nghttp2_data_provider body{{.ptr = &source}, provide};
    check(nghttp2_submit_response(session_, source.id(), pairs_of(head), head.size(),
                                  has_body ? &body : nullptr));
  }

  void send_continue(std::int32_t id) override {
    if (is_broken_) return;
    const std::array<header_view, 1> head{{{":status", "100"}}};
    check(nghttp2_submit_headers(session_, NGHTTP2_FLAG_NONE, id, nullptr, pairs_of(head),
                                 head.size(), nullptr));
  }

  void resume(std::int32_t id) noexcept override {
    if (!is_broken_) check(nghttp2_session_resume_data(session_, id));
  }

  void consume(std::int32_t id, std::size_t count) noexcept override {
    if (!is_broken_) check(nghttp2_session_consume_stream(session_, id, count));
  }

  void set_window(std::int32_t id, std::int32_t bytes) noexcept override {
    if (!is_broken_)
      check(nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, id, bytes));
  }

  void reset(std::int32_t id, reason why) noexcept override {
    if (is_broken_) return;
    check(nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, static_cast<unsigned>(why)));
  }

  void ping() noexcept override {
    if (!is_broken_) check(nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr));
  }

  void announce_leaving() noexcept override {
    if (!is_broken_) check(nghttp2_submit_shutdown_notice(session_));
  }

  void go_away() noexcept override {
    if (is_broken_ || std::exchange(has_gone_away_, true)) return;
    check(nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE,
                                nghttp2_session_get_last_proc_stream_id(session_), NGHTTP2_NO_ERROR,
                                nullptr, 0));
  }

  void terminate(reason why) noexcept override {
    if (!is_broken_) check(nghttp2_session_terminate_session(session_, static_cast<unsigned>(why)));
  }

 private:
  void check(int outcome) noexcept { is_broken_ |= nghttp2_is_fatal(outcome) != 0; }

  /// The result is valid until the next call. nghttp2 copies the text, and lowers the names.
  const nghttp2_nv* pairs_of(const auto& fields) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    pairs_.clear();
    for (const auto& [name, value] : fields)
      pairs_.push_back(
          {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
    return pairs_.data();
  }

  [[nodiscard]] stream* find(std::int32_t id) const noexcept {
    return id == 0 ? nullptr
                   : static_cast<stream*>(nghttp2_session_get_stream_user_data(session_, id));
  }

  /// Makes a callback for nghttp2, whose last argument is the codec, out of a member function.
  template <auto Member, class... Args>
  static constexpr auto callback =
      [](nghttp2_session* /*session*/, Args... args, void* self) noexcept -> int {
    try {
      return (static_cast<nghttp2_codec*>(self)->*Member)(args...);
    } catch (const std::bad_alloc&) {
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  };

  static std::unique_ptr<nghttp2_session_callbacks, void (*)(nghttp2_session_callbacks*)>
  callbacks() {
    using self = nghttp2_codec;
    using frame = const nghttp2_frame*;
    using bytes = const std::uint8_t*;
    using std::size_t;
    auto made = make_owned(nghttp2_session_callbacks_new, nghttp2_session_callbacks_del);
    nghttp2_session_callbacks* const all = made.get();
    nghttp2_session_callbacks_set_on_begin_frame_callback(
        all, callback<&self::frame_begins, const nghttp2_frame_hd*>);
    nghttp2_session_callbacks_set_on_begin_headers_callback(all,
                                                            callback<&self::fields_begin, frame>);
    nghttp2_session_callbacks_set_on_header_callback(
        all, callback<&self::field_arrived, frame, bytes, size_t, bytes, size_t, std::uint8_t>);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        all, callback<&self::data_arrived, std::uint8_t, std::int32_t, bytes, size_t>);
    nghttp2_session_callbacks_set_on_frame_recv_callback(all,
                                                         callback<&self::frame_arrived, frame>);
    nghttp2_session_callbacks_set_on_frame_send_callback(all, callback<&self::frame_sent, frame>);
    nghttp2_session_callbacks_set_on_stream_close_callback(
        all, callback<&self::stream_closed, std::int32_t, std::uint32_t>);
    return made;
  }

  int frame_begins(const nghttp2_frame_hd* /*frame*/) noexcept {
    owner_.charge_frame();
    return 0;
  }

  int fields_begin(const nghttp2_frame* frame) {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    const std::int32_t id = frame->hd.stream_id;
    // nghttp2 takes streams until the GOAWAY is sent, though that says that they were not taken.
    if (has_gone_away_) {
      reset(id, reason::refused_stream);
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    nghttp2_session_set_stream_user_data(session_, id, &owner_.accept_stream(id));
    // Unless the client asks otherwise, responses take turns, so that a long one delays no other.
    const nghttp2_extpri in_turns{NGHTTP2_EXTPRI_DEFAULT_URGENCY, 1};
    check(nghttp2_session_change_extpri_stream_priority(session_, id, &in_turns, 0));
    return 0;
  }

  int field_arrived(const nghttp2_frame* frame, const std::uint8_t* name, std::size_t name_size,
                    const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/) {
    stream* const target = find(frame->hd.stream_id);
    const bool goes_on = target == nullptr || target->field_arrived(text_at(name, name_size),
                                                                    text_at(value, value_size));
    return goes_on ? 0 : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  int data_arrived(std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* data,
                   std::size_t size) {
    check(nghttp2_session_consume_connection(session_, size));
    if (stream* const target = find(id)) target->data_arrived(text_at(data, size));
    return 0;
  }

  int frame_arrived(const nghttp2_frame* frame) {
    const bool is_answer = (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0;
    if (frame->hd.type == NGHTTP2_SETTINGS && !is_answer) owner_.settings_arrived();
    if (frame->hd.type == NGHTTP2_PING && is_answer &&
        std::ranges::equal(frame->ping.opaque_data, farewell))
      go_away();
    stream* const target = stream_of_message(*frame);
    if (target == nullptr) return 0;
    const bool is_last = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (frame->hd.type == NGHTTP2_HEADERS) target->fields_ended(is_last);
    if (is_last) target->input_ended();
    return 0;
  }

  int frame_sent(const nghttp2_frame* frame) noexcept {
    // Submitted together with the notice, the ping would overtake it.
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.last_stream_id == largest_number)
      check(nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, farewell.data()));
    if (stream* const source = stream_of_message(*frame))
      source->frame_sent((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0);
    return 0;
  }

  /// Null unless the frame has a part of a request or of a response.
  [[nodiscard]] stream* stream_of_message(const nghttp2_frame& frame) const noexcept {
    const bool has_part = frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA;
    return has_part ? find(frame.hd.stream_id) : nullptr;
  }

  int stream_closed(std::int32_t id, std::uint32_t code) noexcept {
    stream* const target = find(id);
    if (target == nullptr) return 0;
    nghttp2_session_set_stream_user_data(session_, id, nullptr);
    const bool is_known = code <= NGHTTP2_HTTP_1_1_REQUIRED;
    target->closed(is_known ? static_cast<reason>(code) : reason::internal_error);
    return 0;
  }

  static ssize_t provide(nghttp2_session* session, std::int32_t id, std::uint8_t* room,
                         std::size_t size, std::uint32_t* flags, nghttp2_data_source* from,
                         void* self) noexcept {
    const stream::taken given =
        static_cast<stream*>(from->ptr)->take_output({reinterpret_cast<char*>(room), size});
    if (!given.is_last)
      return given.count > 0 ? static_cast<ssize_t>(given.count) : ssize_t{NGHTTP2_ERR_DEFERRED};
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (given.trailers.empty()) return static_cast<ssize_t>(given.count);
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    try {
      const nghttp2_nv* const pairs = static_cast<nghttp2_codec*>(self)->pairs_of(given.trailers);
      if (nghttp2_submit_trailer(session, id, pairs, given.trailers.size()) == 0)
        return static_cast<ssize_t>(given.count);
    } catch (const std::bad_alloc&) {
      // The stream is reset, as after any other failure.
    }
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  link& owner_;
  nghttp2_session* session_ = nullptr;
  std::vector<nghttp2_nv> pairs_;
  bool is_broken_ = false;
  bool has_gone_away_ = false;
};

}  // namespace

std::unique_ptr<codec> make_codec(link& owner, const link_settings& settings) {
  return std::make_unique<nghttp2_codec>(owner, settings);
}

}  // namespace weft::http::detail::h2

bool weft::http::http2_available() noexcept {
  return true;
}
