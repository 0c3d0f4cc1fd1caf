#include "compare/load/client.hpp"

#include <weft/core/result.hpp>
#include "common/interruption.hpp"

#include <fmt/format.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <array>
#include <optional>
#include <stdexcept>
#include <system_error>

namespace weft::compare {
namespace {

constexpr int patience_seconds = 10;

/// Returns the number of bytes that a send or a receive moved, which is 0 if it would have blocked.
/// It is empty if the server has reset the connection.
std::optional<std::size_t> transferred(ssize_t count) {
  if (count >= 0) return static_cast<std::size_t>(count);
  const std::error_code error = last_os_error();
  if (error == std::errc::operation_would_block || error == std::errc::interrupted) return 0;
  if (error == std::errc::connection_reset || error == std::errc::broken_pipe) return std::nullopt;
  throw std::system_error(error, "lost a connection to the server");
}

/// `flags` is 0, or `SOCK_NONBLOCK` to return before the connection is made.
descriptor connect_to(const net::address& server, int flags) {
  descriptor made(::socket(server.family(), SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  const auto set = [&made](int level, int name, const auto& value) {
    return ::setsockopt(made.get(), level, name, &value, sizeof value) == 0;
  };
  // With SO_LINGER at zero, closing resets the connection. The server then drops its backlog of
  // requests, and no port is held in TIME_WAIT.
  if (made && set(SOL_SOCKET, SO_SNDTIMEO, timeval{patience_seconds, 0}) &&
      set(SOL_SOCKET, SO_LINGER, linger{1, 0}) &&
      (server.family() == AF_UNIX || set(IPPROTO_TCP, TCP_NODELAY, 1)) &&
      ::connect(made.get(), server.native(), server.native_size()) == 0) {
    return made;
  }
  std::error_code error = last_os_error();
  if (error == std::errc::operation_in_progress) {
    if (flags != 0) return made;
    error = make_error_code(std::errc::timed_out);
  }
  tools::throw_if_interrupted();
  throw std::system_error(error, fmt::format("cannot connect to {}", server.to_string()));
}

}  // namespace

bool accepts_connections(const net::address& server) {
  try {
    return static_cast<bool>(connect_to(server, 0));
  } catch (const std::system_error&) {
    return false;
  }
}

client::client(const net::address& server, const load& offered)
    : server_(server), offered_(&offered), socket_(connect_to(server, 0)) {
  greet();
}

void client::reconnect() {
  socket_ = connect_to(server_, server_.family() == AF_UNIX ? 0 : SOCK_NONBLOCK);
  outgoing_.clear();
  incoming_.clear();
  finished_streams_.clear();
  taken_ = greetings_answered_ = 0;
  has_answered_ = ended_ = false;
  greet();
}

void client::greet() {
  if (offered_->tls) tls_.emplace(*offered_->tls, offered_->http2 ? "h2" : "");
  if (offered_->http2) http2_.emplace();
  for (const auto& command : offered_->greeting) send(encode_command(command));
}

void client::send(std::string_view bytes) {
  const bool blocked = has_queued();
  if (tls_) {
    tls_->encrypt(bytes, outgoing_);
  } else {
    outgoing_ += bytes;
  }
  if (!blocked) send_queued();
}

void client::send_stream(const planned_request& request, std::size_t tag) {
  if (!http2_) throw std::logic_error("only HTTP/2 has streams");
  http2_->submit(encode_stream(*offered_, request, tag));
  send_frames();
}

void client::send_frames() {
  std::string frames;
  if (http2_) http2_->flush(frames);
  if (!frames.empty()) send(frames);
}

void client::send_queued() {
  // After a reset the bytes are dropped. `receive` finds the end, behind any replies that came
  // first.
  outgoing_.erase(
      0, transferred(::send(fd(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL))
             .value_or(outgoing_.size()));
}

void client::receive() {
  std::array<char, 65536> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t count = ::recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  const std::optional<std::size_t> arrived = transferred(count);
  ended_ = count == 0 || !arrived;
  incoming_.erase(0, std::exchange(taken_, 0));
  const std::string_view received(bytes.data(), arrived.value_or(0));
  if (tls_) {
    ended_ |= !tls_->decrypt(received, incoming_, outgoing_);
    if (has_queued() && !ended_) send_queued();
  } else {
    incoming_ += received;
  }
  if (!http2_) return;
  ended_ |= !http2_->receive(incoming_, finished_streams_);
  incoming_.clear();
  send_frames();
}

void client::require_progress() const {
  if (!has_answered_) throw std::runtime_error("the server closed a connection without answering");
}

bool client::take_greetings() {
  for (; greetings_answered_ < offered_->greeting.size(); ++greetings_answered_) {
    const std::size_t end = incoming_.find("\r\n", taken_);
    if (end == std::string::npos) return false;
    // The error is not quoted, since some servers repeat the password in it.
    if (incoming_[taken_] != '+') {
      throw std::runtime_error(fmt::format("the server refused the {} that its URL calls for",
                                           offered_->greeting[greetings_answered_].front()));
    }
    taken_ = end + 2;
  }
  return true;
}

reply client::take_reply(const request_class& asked) {
  if (!take_greetings()) return {};
  const reply next = read_reply(*offered_, asked, std::string_view(incoming_).substr(taken_));
  taken_ += next.text.size();
  has_answered_ |= !next.text.empty();
  return next;
}

std::optional<tools::http2_reply> client::take_stream() {
  if (finished_streams_.empty()) return std::nullopt;
  has_answered_ = true;
  tools::http2_reply next = std::move(finished_streams_.front());
  finished_streams_.pop_front();
  return next;
}

std::optional<std::string> client::take_text(const request_class& asked) {
  if (!http2_) {
    const reply answer = take_reply(asked);
    return answer.text.empty() ? std::nullopt : std::optional<std::string>(answer.text);
  }
  std::optional<tools::http2_reply> answer = take_stream();
  if (!answer) return std::nullopt;
  is_expected_error(*offered_, asked, *answer);  // It throws for any other error.
  return std::move(answer->body);
}

std::string client::exchange(const planned_request& request) {
  const request_class& asked = offered_->classes[request.kind];
  const auto ask = [&] { http2_ ? send_stream(request, 0) : send(encode(*offered_, request)); };
  ask();
  for (const time_point give_up = now() + std::chrono::seconds(patience_seconds);
       now() < give_up;) {
    tools::throw_if_interrupted();
    pollfd events{.fd = fd(), .events = POLLIN, .revents = 0};
    if (has_queued()) events.events |= POLLOUT;
    ::poll(&events, 1, 100);
    if (has_queued()) send_queued();
    receive();
    if (auto text = take_text(asked)) return std::move(*text);
    if (!has_ended()) continue;
    require_progress();
    reconnect();
    ask();
  }
  throw std::runtime_error(
      fmt::format("the server did not answer {} within {} seconds (if it has several ports, name "
                  "the right one with --port)",
                  asked.built_in ? asked.words[1] : asked.name, patience_seconds));
}

}  // namespace weft::compare
