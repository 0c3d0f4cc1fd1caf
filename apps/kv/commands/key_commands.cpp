// The commands about keys, whatever their values: their existence, their expiry, and listing them.
#include "kv/commands/command.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <limits>

namespace weft::kv {
namespace {

template <action What>
void count_yes(client& caller, words arguments) {
  for (const std::string_view name : arguments) caller.commands.add(What, name);
  caller.commands.reply_later(reply_yes_count);
}

void type(client& caller, words arguments) {
  caller.commands.add(action::exists, arguments[0]);
  caller.commands.reply_later([](std::span<const operation> answers, reply_buffer& out) {
    out.status(answers[0].existed ? "string" : "none");
  });
}

template <std::int64_t UnitMs>
void time_to_live(client& caller, words arguments) {
  caller.commands.add(action::time_to_live, arguments[0]);
  caller.commands.reply_later([](std::span<const operation> answers, reply_buffer& out) {
    const std::int64_t left = answers[0].number;
    out.integer(!answers[0].existed ? -2 : left < 0 ? -1 : (left + UnitMs / 2) / UnitMs);
  });
}

void set_expiry(client& caller, words arguments, time_form form, std::string_view name) {
  operation::conditions only{.from_now = form.from_now};
  for (const std::string_view word : arguments.subspan(2)) {
    if (is_word(word, "nx")) {
      only.if_absent = true;
    } else if (is_word(word, "xx")) {
      only.if_present = true;
    } else if (is_word(word, "gt")) {
      only.if_later = true;
    } else if (is_word(word, "lt")) {
      only.if_earlier = true;
    } else {
      return caller.error(fmt::format("ERR Unsupported option {}", shown(word)));
    }
  }
  if (only.if_absent && (only.if_present || only.if_later || only.if_earlier)) {
    return caller.error("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (only.if_later && only.if_earlier) {
    return caller.error("ERR GT and LT options at the same time are not compatible");
  }
  const auto amount = caller.integer(arguments[1]);
  if (!amount) return;
  const auto expiry = form.to_milliseconds(*amount);
  if (!expiry) return caller.error(invalid_expiry(name));

  operation& added = caller.commands.add(action::expire, arguments[0]);
  added.options = only;
  added.argument = *expiry;
  caller.commands.reply_later(reply_yes_count);
}

void expire(client& caller, words arguments) {
  set_expiry(caller, arguments, in_seconds, "expire");
}

void pexpire(client& caller, words arguments) {
  set_expiry(caller, arguments, in_milliseconds, "pexpire");
}

void expireat(client& caller, words arguments) {
  set_expiry(caller, arguments, at_second, "expireat");
}

void pexpireat(client& caller, words arguments) {
  set_expiry(caller, arguments, at_millisecond, "pexpireat");
}

/// Asks the shard that has `from`. The later shards are asked too, in case they have so few keys
/// that the reply can go on through them.
void add_listings(client& caller, key_position from, std::size_t count, std::string_view pattern) {
  pipeline& commands = caller.commands;
  const unsigned shards = commands.shard_count();
  const unsigned first = shard_at(from, shards);
  for (unsigned shard = first; shard < shards; ++shard) {
    listing& wanted =
        commands.keep(listing{.from = std::max(from, start_of(first_partition_of(shard, shards))),
                              .count = count,
                              .pattern = pattern,
                              .only_if_few = shard != first});
    commands.add_for_shard(action::list, caller.settings.database, shard).names = &wanted;
  }
}

void reply_names(std::span<const operation> answers, reply_buffer& out) {
  std::size_t count = 0;
  for (const operation& each : answers) count += each.names->names.size();
  out.array(count);
  for (const operation& each : answers) {
    for (const std::string& name : each.names->names) out.bulk(name);
  }
}

void reply_scan(std::span<const operation> answers, reply_buffer& out) {
  key_position reached = answers[0].names->from;
  std::size_t taken = 0;
  for (std::size_t examined = 0; taken < answers.size(); ++taken) {
    const listing& part = *answers[taken].names;
    examined += part.examined;
    if (part.from != reached || (taken > 0 && examined > part.count)) break;
    reached = part.reached;
  }
  out.array(2);
  out.bulk(std::to_string(reached == start_of(partition_count) ? 0 : reached));
  reply_names(answers.first(taken), out);
}

void scan(client& caller, words arguments) {
  key_position cursor = 0;
  const auto [end, failure] = std::from_chars(arguments[0].begin(), arguments[0].end(), cursor);
  if (failure != std::errc() || end != arguments[0].end())
    return caller.error("ERR invalid cursor");

  std::size_t count = 10;
  std::string_view pattern = "*";
  bool strings_wanted = true;
  for (words rest = arguments.subspan(1); !rest.empty(); rest = rest.subspan(2)) {
    if (rest.size() < 2) return caller.error(syntax_error);
    if (is_word(rest[0], "count")) {
      const auto given = caller.integer(rest[1]);
      if (!given) return;
      if (*given < 1) return caller.error(syntax_error);
      count = static_cast<std::size_t>(*given);
    } else if (is_word(rest[0], "match")) {
      pattern = rest[1];
    } else if (is_word(rest[0], "type")) {
      strings_wanted = is_word(rest[1], "string");
    } else {
      return caller.error(syntax_error);
    }
  }

  if (strings_wanted && cursor < start_of(partition_count)) {
    add_listings(caller, cursor, count, pattern);
    return caller.commands.reply_later(reply_scan);
  }
  reply_buffer& out = caller.commands.reply_now();
  out.array(2);
  out.bulk("0");
  out.array(0);
}

void keys(client& caller, words arguments) {
  add_listings(caller, 0, std::numeric_limits<std::size_t>::max(), arguments[0]);
  caller.commands.reply_later(reply_names);
}

}  // namespace

std::span<const command> key_commands() noexcept {
  using enum command::kind;
  static constexpr auto all = std::to_array<command>({
      {"del", 1, command::any_number, plain, count_yes<action::remove>},
      {"unlink", 1, command::any_number, plain, count_yes<action::remove>},
      {"exists", 1, command::any_number, plain, count_yes<action::exists>},
      {"type", 1, 1, plain, type},
      {"expire", 2, command::any_number, plain, expire},
      {"pexpire", 2, command::any_number, plain, pexpire},
      {"expireat", 2, command::any_number, plain, expireat},
      {"pexpireat", 2, command::any_number, plain, pexpireat},
      {"persist", 1, 1, plain, count_yes<action::persist>},
      {"ttl", 1, 1, plain, time_to_live<1000>},
      {"pttl", 1, 1, plain, time_to_live<1>},
      {"scan", 1, command::any_number, plain, scan},
      {"keys", 1, 1, plain, keys},
  });
  return all;
}

}  // namespace weft::kv
