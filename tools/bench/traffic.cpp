#include "traffic.hpp"

#include "common/http_reply.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <stdexcept>

namespace weft::bench {
namespace {

constexpr std::string_view echo_message =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.\n";
constexpr std::string_view stored_value = "$16\r\n0123456789abcdef\r\n";

[[noreturn]] void refuse_wrong_reply(std::string_view input) {
  throw std::runtime_error(
      fmt::format("a wrong reply: \"{}\"", input.substr(0, input.find('\r')).substr(0, 80)));
}

/// Returns whether all of `expected` has arrived yet. Throws if `input` starts with something else.
bool has_arrived(std::string_view expected, std::string_view input) {
  if (input.starts_with(expected)) return true;
  if (expected.starts_with(input)) return false;
  refuse_wrong_reply(input);
}

std::size_t exact_reply(std::string_view expected, std::string_view input) {
  return has_arrived(expected, input) ? expected.size() : 0;
}

std::size_t http_reply(std::string_view input) {
  if (!has_arrived("HTTP/1.1 200 ", input)) return 0;
  const tools::http_reply reply = tools::read_http_reply(input);
  if (reply.body == "ok") return reply.size;
  // Only the beginning of a right reply is worth waiting on.
  const bool has_ok = reply.body_offset != 0 && has_arrived("ok", input.substr(reply.body_offset));
  if (has_ok || reply.state != tools::http_reply::outcome::incomplete) refuse_wrong_reply(input);
  return 0;
}

std::size_t count_reply(std::string_view input) {
  if (!has_arrived("HTTP/1.1 200 ", input)) return 0;
  const tools::http_reply reply = tools::read_http_reply(input);
  if (reply.state == tools::http_reply::outcome::incomplete) return 0;
  if (reply.body.empty() || reply.body.find_first_not_of("0123456789") != std::string_view::npos) {
    refuse_wrong_reply(input);
  }
  return reply.size;
}

std::size_t redis_reply(std::string_view input) {
  return exact_reply(input.starts_with('+') ? "+OK\r\n" : stored_value, input);
}

std::string set_command(std::size_t key) {
  return fmt::format("*3\r\n$3\r\nSET\r\n$10\r\nkey:{:06}\r\n{}", key, stored_value);
}

std::string get_command(std::size_t key) {
  return fmt::format("*2\r\n$3\r\nGET\r\n$10\r\nkey:{:06}\r\n", key);
}

constexpr std::size_t keys_under_load = 100'000;

std::string random_batch(std::string (*command)(std::size_t), unsigned depth,
                         std::mt19937& random) {
  std::string batch;
  for (unsigned each = 0; each < depth; ++each) batch += command(random() % keys_under_load);
  return batch;
}

}  // namespace

traffic echo_traffic() {
  return {.batches = {std::string(echo_message)},
          .reply_size = [](std::string_view input) { return exact_reply(echo_message, input); }};
}

traffic brief_echo_traffic() {
  traffic made = echo_traffic();
  made.reconnects = true;
  return made;
}

traffic http_traffic(unsigned depth) {
  std::string batch;
  for (unsigned each = 0; each < depth; ++each) batch += "GET / HTTP/1.1\r\nHost: bench\r\n\r\n";
  return {.depth = depth, .batches = {batch}, .reply_size = http_reply};
}

traffic counting_traffic(std::string_view route) {
  traffic made{.reply_size = count_reply};
  for (std::size_t key = 0; key < keys_under_load; ++key) {
    made.batches.push_back(fmt::format("GET {}/{} HTTP/1.1\r\nHost: bench\r\n\r\n", route, key));
  }
  made.preparation = made.batches;
  std::ranges::shuffle(made.batches, std::mt19937());
  return made;
}

traffic redis_keys(std::size_t count) {
  traffic made{.depth = 16, .reply_size = redis_reply};
  for (std::size_t key = 0; key < count; ++key) {
    if (key % made.depth == 0) made.preparation.emplace_back();
    made.preparation.back() += set_command(key);
  }
  return made;
}

traffic redis_traffic() {
  traffic made = redis_keys(keys_under_load);
  // The default seed gives every arm the same keys.
  std::mt19937 random;
  for (std::size_t sent = 0; sent < keys_under_load; sent += made.depth) {
    made.batches.push_back(random_batch(set_command, made.depth, random));
    made.batches.push_back(random_batch(get_command, made.depth, random));
  }
  return made;
}

traffic redis_set_traffic(unsigned depth) {
  traffic made{.depth = depth, .reply_size = redis_reply};
  std::mt19937 random;
  for (std::size_t sent = 0; sent < 4 * keys_under_load; sent += depth) {
    made.batches.push_back(random_batch(set_command, depth, random));
  }
  return made;
}

}  // namespace weft::bench
