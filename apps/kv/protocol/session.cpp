#include "kv/protocol/session.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include "kv/commands/interpreter.hpp"
#include "kv/protocol/reply_buffer.hpp"
#include "kv/protocol/resp_parser.hpp"

#include <new>

namespace weft::kv {
namespace {

using namespace std::chrono_literals;

/// Many client libraries send a whole pipeline before they read any of it. So while replies wait
/// for the client, its commands are taken in, up to this much.
constexpr std::size_t most_read_ahead = std::size_t{256} << 20;

class session {
 public:
  session(net::connection& peer, store& keys, statistics& counts, duration patience)
      : client_(peer),
        commands_(keys, counts, replies_),
        claim_(keys.memory()),
        patience_(patience) {}

  void run() {
    for (;;) {
      const resp_parser::status stopped_at = answer_buffered();
      if (!send_replies()) return client_.socket().reset();
      if (stopped_at == resp_parser::status::malformed || commands_.quits()) return;
      if (stopped_at == resp_parser::status::complete || read_ahead_) {
        maybe_yield();
      } else if (!receive()) {
        return;
      }
    }
  }

 private:
  /// Runs as many of the commands that have arrived as fit in one pipeline.
  resp_parser::status answer_buffered() {
    std::string_view input = client_.buffered();
    auto reached = resp_parser::status::complete;
    while (!commands_.full() && (reached = parser_.parse(input)) == resp_parser::status::complete) {
      commands_.add(parser_.words(), parser_.words_are_copies());
      input.remove_prefix(parser_.length());
      command_deadline_ = never;
    }
    if (reached == resp_parser::status::malformed) {
      commands_.add_error("ERR Protocol error: " + parser_.complaint());
    }
    commands_.run();
    client_.consume(client_.buffered().size() - input.size());
    return reached;
  }

  /// Claims the memory that the input will take by the time it has been run.
  bool claim_input() noexcept {
    constexpr std::size_t per_argument = sizeof(operation) + 64;
    return claim_.resize(copies_of_a_command * client_.buffered().size() +
                         per_argument * parser_.arguments_so_far());
  }

  bool receive() {
    if (!claim_input()) {
      client_.write("-OOM there is not enough memory to take in this command\r\n");
      return false;
    }
    if (client_.buffered().empty()) return client_.fill().has_value();
    if (command_deadline_ == never) command_deadline_ = deadline_after(patience_);
    const auto more = with_deadline(command_deadline_, [this] { return client_.fill(); });
    if (more.error() == std::errc::timed_out) {
      client_.write("-ERR Protocol error: the command took too long to arrive\r\n");
    }
    return more.has_value();
  }

  bool send_replies() {
    task<> reading;
    for (std::span<std::string_view> rest = replies_.pieces(); !rest.empty();) {
      const auto sent = with_timeout(reading.joinable() ? patience_ : 5ms, [&] {
        return rest.size() == 1 ? client_.stream().write_some(rest[0])
                                : client_.stream().write_some(rest);
      });
      if (sent) {
        rest = without_first(*sent, rest);
      } else if (sent.error() == std::errc::timed_out && !reading.joinable()) {
        reading = spawn([this] {
          while (client_.buffered().size() < most_read_ahead && claim_input() &&
                 client_.fill_within_request()) {
          }
        });
      } else {
        return false;
      }
    }
    read_ahead_ = reading.joinable();
    replies_.clear();
    return true;
  }

  static std::span<std::string_view> without_first(std::size_t bytes,
                                                   std::span<std::string_view> pieces) {
    for (; !pieces.empty() && bytes >= pieces[0].size(); pieces = pieces.subspan(1)) {
      bytes -= pieces[0].size();
    }
    if (bytes > 0) pieces[0].remove_prefix(bytes);
    return pieces;
  }

  net::connection& client_;
  resp_parser parser_;
  reply_buffer replies_;
  interpreter commands_;
  memory_budget::claim claim_;
  duration patience_;
  time_point command_deadline_ = never;
  bool read_ahead_ = false;  // whether more may have arrived since the parser last looked
};

}  // namespace

void serve_client(net::connection& peer, store& keys, statistics& counts, duration patience) {
  try {
    session(peer, keys, counts, patience).run();
  } catch (const std::bad_alloc&) {
    // Some of its commands may have been done, so an error could be untrue. Each was done whole.
    peer.socket().reset();
  }
}

}  // namespace weft::kv
