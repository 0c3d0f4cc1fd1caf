#include "pipeline.hpp"

#include <weft/reactor/runtime.hpp>
#include "resp_parser.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <algorithm>
#include <array>
#include <optional>

namespace weft::kv {
namespace {

constexpr std::size_t most_commands = 1024;
constexpr std::size_t any_number = most_arguments;
constexpr const char* not_an_integer = "ERR value is not an integer or out of range";

bool is_word(std::string_view given, std::string_view lower_case) noexcept {
  return std::ranges::equal(given, lower_case, {}, [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter | 0x20 : letter;
  });
}

/// As Redis shows a client's text in an error.
std::string_view shown(std::string_view text, std::size_t limit) noexcept {
  return text.substr(0, std::min(text.find('\0'), limit));
}

/// Empty if it is out of range.
std::optional<wall_time> time_after(std::int64_t amount, std::int64_t unit) noexcept {
  wall_time time = 0;
  if (__builtin_mul_overflow(amount, unit, &time) ||
      __builtin_add_overflow(time, wall_clock(), &time)) {
    return std::nullopt;
  }
  return time;
}

std::string wrong_arity(std::string_view name) {
  return fmt::format("ERR wrong number of arguments for '{}' command", name);
}

}  // namespace

struct pipeline::definition {
  std::string_view name;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  void (*add)(pipeline& to, words arguments);
};

void pipeline::add(words command, bool copy) {
  using self = pipeline&;
  // clang-format off
  static constexpr auto definitions = std::to_array<definition>({
      {"get", 1, 1, [](self p, words w) { p.for_each_key(w, action::get, shape::bulk); }},
      {"set", 2, any_number, [](self p, words w) { p.set(w); }},
      {"mget", 1, any_number, [](self p, words w) { p.for_each_key(w, action::get, shape::bulks); }},
      {"mset", 2, any_number, [](self p, words w) { p.mset(w); }},
      {"del", 1, any_number, [](self p, words w) { p.for_each_key(w, action::remove, shape::yes_count); }},
      {"exists", 1, any_number, [](self p, words w) { p.for_each_key(w, action::exists, shape::yes_count); }},
      {"incr", 1, 1, [](self p, words w) { p.increment_by(std::array<std::string_view, 2>{w[0], "1"}); }},
      {"decr", 1, 1, [](self p, words w) { p.increment_by(std::array<std::string_view, 2>{w[0], "-1"}); }},
      {"incrby", 2, 2, [](self p, words w) { p.increment_by(w); }},
      {"decrby", 2, 2, [](self p, words w) { p.decrement_by(w); }},
      {"expire", 2, any_number, [](self p, words w) { p.expire(w); }},
      {"ttl", 1, 1, [](self p, words w) { p.for_each_key(w, action::time_to_live, shape::seconds); }},
      {"persist", 1, 1, [](self p, words w) { p.for_each_key(w, action::persist, shape::yes_count); }},
      {"dbsize", 0, 0, [](self p, words /*w*/) { p.count_keys(shape::total); }},
      {"info", 0, any_number, [](self p, words /*w*/) { p.count_keys(shape::info); }},
      {"ping", 0, 1, [](self p, words w) { p.ping(w); }},
      {"echo", 1, 1, [](self p, words w) { p.ping(w); }},
      {"quit", 0, any_number, [](self p, words /*w*/) { p.finish(shape::status, "OK"); p.quits_ = true; }},
  });
  // clang-format on
  if (command.empty()) return;
  std::vector<std::string_view> copies;
  if (copy) {
    for (const std::string_view word : command) copies.emplace_back(kept_.emplace_front(word));
    command = copies;
  }

  const words arguments = command.subspan(1);
  for (const definition& each : definitions) {
    if (!is_word(command[0], each.name)) continue;
    if (arguments.size() < each.fewest_arguments || arguments.size() > each.most_arguments) {
      return add_error(wrong_arity(each.name));
    }
    return each.add(*this, arguments);
  }
  unknown(command);
}

void pipeline::add_error(std::string message) {
  finish(shape::error, kept_.emplace_front(std::move(message)));
}

operation& pipeline::add_operation(action what, std::string_view key, std::int64_t number) {
  operation& added = operations_.emplace_back();
  added.what = what;
  added.partition = partition_of(key);
  added.key = key;
  added.number = number;
  return added;
}

void pipeline::finish(shape reply, std::string_view text) {
  const std::size_t first = std::exchange(finished_operations_, operations_.size());
  commands_.push_back({reply, operations_.size() - first, text});
}

void pipeline::for_each_key(words arguments, action what, shape reply) {
  for (const std::string_view key : arguments) add_operation(what, key);
  finish(reply);
}

void pipeline::count_keys(shape reply) {
  for (unsigned shard = 0; shard < store_.shard_count(); ++shard) {
    add_operation(action::count_keys, {}).partition = shard;
  }
  finish(reply);
}

void pipeline::ping(words arguments) {
  if (arguments.empty()) return finish(shape::status, "PONG");
  finish(shape::echo, arguments[0]);
}

void pipeline::set(words arguments) {
  action what = action::set;
  std::int64_t unit = 0;
  std::string_view amount;
  for (std::size_t index = 2; index < arguments.size(); ++index) {
    const std::string_view option = arguments[index];
    const std::int64_t option_unit = is_word(option, "ex") ? 1000 : is_word(option, "px") ? 1 : 0;
    if (is_word(option, "nx") && what != action::set_if_present) {
      what = action::set_if_absent;
    } else if (is_word(option, "xx") && what != action::set_if_absent) {
      what = action::set_if_present;
    } else if (option_unit != 0 && (unit == 0 || unit == option_unit) &&
               ++index < arguments.size()) {
      unit = option_unit;
      amount = arguments[index];
    } else {
      return add_error("ERR syntax error");
    }
  }

  std::optional<wall_time> expires_at = no_expiry;
  if (unit != 0) {
    const auto number = parse_integer(amount);
    if (!number) return add_error(not_an_integer);
    expires_at = *number > 0 ? time_after(*number, unit) : std::nullopt;
  }
  if (!expires_at) return add_error("ERR invalid expire time in 'set' command");
  add_operation(what, arguments[0], *expires_at).text = arguments[1];
  finish(shape::ok_or_null);
}

void pipeline::mset(words arguments) {
  if (arguments.size() % 2 != 0) return add_error(wrong_arity("mset"));
  for (std::size_t index = 0; index < arguments.size(); index += 2) {
    add_operation(action::set, arguments[index], no_expiry).text = arguments[index + 1];
  }
  finish(shape::ok_or_null);
}

void pipeline::increment_by(words arguments) {
  const auto amount = parse_integer(arguments[1]);
  if (!amount) return add_error(not_an_integer);
  add_operation(action::add, arguments[0], *amount);
  finish(shape::number);
}

void pipeline::decrement_by(words arguments) {
  const auto amount = parse_integer(arguments[1]);
  if (!amount) return add_error(not_an_integer);
  if (*amount == std::numeric_limits<std::int64_t>::min())
    return add_error("ERR decrement would overflow");
  add_operation(action::add, arguments[0], -*amount);
  finish(shape::number);
}

void pipeline::expire(words arguments) {
  if (arguments.size() > 2) {
    return add_error(fmt::format("ERR Unsupported option {}", shown(arguments[2], 128)));
  }
  const auto seconds = parse_integer(arguments[1]);
  if (!seconds) return add_error(not_an_integer);
  const auto expires_at = time_after(*seconds, 1000);
  if (!expires_at) return add_error("ERR invalid expire time in 'expire' command");
  add_operation(action::expire, arguments[0], *expires_at);
  finish(shape::yes_count);
}

void pipeline::unknown(words command) {
  // A web page can make a browser post to this port, with commands in the body.
  if (is_word(command[0], "post") || is_word(command[0], "host:")) {
    quits_ = true;
    return add_error("ERR this port does not speak HTTP");
  }
  constexpr std::size_t most_shown = 128;
  std::string listed;
  for (const std::string_view argument : command.subspan(1)) {
    if (listed.size() >= most_shown) break;
    listed += fmt::format("'{}' ", shown(argument, most_shown - listed.size()));
  }
  add_error(fmt::format("ERR unknown command '{}', with args beginning with: {}",
                        shown(command[0], most_shown), listed));
}

bool pipeline::full() const noexcept {
  return quits_ || commands_.size() >= most_commands || operations_.size() >= 4 * most_commands;
}

void pipeline::run(reply_buffer& out) {
  const std::string failure = store_.execute(operations_);
  std::span<const operation> rest = operations_;
  for (const queued& each : commands_) {
    const auto answers = rest.first(each.operation_count);
    rest = rest.subspan(each.operation_count);
    if (!failure.empty() && !answers.empty() && answers.front().writes()) {
      out.error("MISCONF " + failure);
    } else {
      write_reply(each, answers, out);
    }
  }

  // A connection that is back to short pipelines does not keep the memory of a long one.
  constexpr std::size_t usual_length = 64;
  const bool shrink = operations_.capacity() > 4 * std::max(operations_.size(), usual_length);
  commands_.clear();
  operations_.clear();
  finished_operations_ = 0;
  kept_.clear();
  if (shrink) operations_.shrink_to_fit();
}

void pipeline::write_reply(const queued& made, std::span<const operation> answers,
                           reply_buffer& out) const {
  const auto total = [&] {
    std::int64_t sum = 0;
    for (const operation& each : answers) sum += each.number;
    return sum;
  };
  const verdict first = answers.empty() ? verdict::no : answers.front().answer;
  switch (made.reply) {
    case shape::status:
      return out.status(made.text);
    case shape::error:
      return out.error(made.text);
    case shape::echo:
      return out.bulk(made.text);
    case shape::bulks:
      out.array(answers.size());
      [[fallthrough]];
    case shape::bulk:
      for (const operation& each : answers)
        each.answer == verdict::yes ? out.bulk(each.found) : out.null();
      return;
    case shape::ok_or_null:
      return first == verdict::yes ? out.status("OK") : out.null();
    case shape::yes_count:
      return out.integer(std::ranges::count(answers, verdict::yes, &operation::answer));
    case shape::number:
      if (first == verdict::not_an_integer) return out.error(not_an_integer);
      if (first == verdict::overflow) return out.error("ERR increment or decrement would overflow");
      return out.integer(total());
    case shape::total:
      return out.integer(total());
    case shape::seconds:
      return out.integer(first != verdict::yes ? -2 : total() < 0 ? -1 : (total() + 500) / 1000);
    case shape::info:
      return out.bulk(fmt::format(
          "# Server\r\nredis_version:7.0.0\r\nredis_mode:standalone\r\nweft_version:{}\r\n"
          "process_id:{}\r\ncores:{}\r\nsteal:{}\r\n\r\n# Persistence\r\nloading:0\r\n"
          "aof_enabled:{:d}\r\n\r\n# Replication\r\nrole:master\r\n\r\n# "
          "Keyspace\r\ndb0:keys={}\r\n",
          version(), ::getpid(), store_.shard_count(), to_string(current_config().steal),
          store_.durable(), total()));
  }
}

}  // namespace weft::kv
