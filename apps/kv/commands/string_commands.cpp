// The commands that read and write values.
#include "kv/commands/command.hpp"

#include <array>
#include <limits>

namespace weft::kv {
namespace {

void reply_values(std::span<const operation> answers, reply_buffer& out) {
  for (const operation& each : answers) each.existed ? out.bulk(each.found) : out.null();
}

void get(client& caller, words arguments) {
  caller.commands.add(action::get, arguments[0]);
  caller.commands.reply_later(reply_values);
}

void mget(client& caller, words arguments) {
  for (const std::string_view name : arguments) caller.commands.add(action::get, name);
  caller.commands.reply_later([](std::span<const operation> answers, reply_buffer& out) {
    out.array(answers.size());
    reply_values(answers, out);
  });
}

void getdel(client& caller, words arguments) {
  caller.commands.add(action::remove, arguments[0]).options.fetch = true;
  caller.commands.reply_later(reply_values);
}

void add_set(client& caller, std::string_view name, std::string_view data,
             operation::conditions options = {}, std::int64_t expiry = no_expiry) {
  operation& added = caller.commands.add(action::set, name);
  added.text = data;
  added.options = options;
  added.argument = expiry;
}

/// Replies with an error if it is not a time at which a new value may expire.
std::optional<std::int64_t> expiry_of_value(client& caller, std::string_view amount, time_form form,
                                            std::string_view name) {
  const auto number = caller.integer(amount);
  if (!number) return std::nullopt;
  const auto time = *number > 0 ? form.to_milliseconds(*number) : std::nullopt;
  if (!time) caller.error(invalid_expiry(name));
  return time;
}

std::optional<time_form> time_option(std::string_view word) noexcept {
  if (is_word(word, "ex")) return in_seconds;
  if (is_word(word, "px")) return in_milliseconds;
  if (is_word(word, "exat")) return at_second;
  if (is_word(word, "pxat")) return at_millisecond;
  return std::nullopt;
}

void set(client& caller, words arguments) {
  operation::conditions options;
  std::optional<time_form> form;
  std::string_view amount;
  for (std::size_t index = 2; index < arguments.size(); ++index) {
    const std::string_view word = arguments[index];
    if (is_word(word, "nx") && !options.if_present) {
      options.if_absent = true;
    } else if (is_word(word, "xx") && !options.if_absent) {
      options.if_present = true;
    } else if (is_word(word, "get")) {
      options.fetch = true;
    } else if (is_word(word, "keepttl") && !form) {
      options.keep_expiry = true;
    } else if (const auto given = time_option(word); given && !options.keep_expiry &&
                                                     (!form || form == given) &&
                                                     index + 1 < arguments.size()) {
      form = given;
      amount = arguments[++index];
    } else {
      return caller.error(syntax_error);
    }
  }

  const auto expiry = form ? expiry_of_value(caller, amount, *form, "set") : no_expiry;
  if (!expiry) return;
  options.from_now = form && form->from_now;
  add_set(caller, arguments[0], arguments[1], options, *expiry);
  caller.commands.reply_later([](std::span<const operation> answers, reply_buffer& out) {
    if (answers[0].options.fetch) return reply_values(answers, out);
    answers[0].answer == verdict::yes ? out.ok() : out.null();
  });
}

void getex(client& caller, words arguments) {
  const words options = arguments.subspan(1);
  const auto form = options.size() == 2 ? time_option(options[0]) : std::nullopt;
  const bool persists = options.size() == 1 && is_word(options[0], "persist");
  if (!options.empty() && !form && !persists) return caller.error(syntax_error);
  const auto expiry = form ? expiry_of_value(caller, options[1], *form, "getex") : no_expiry;
  if (!expiry) return;
  operation& added = caller.commands.add(form       ? action::expire
                                         : persists ? action::persist
                                                    : action::get,
                                         arguments[0]);
  added.options = {.from_now = form && form->from_now, .fetch = true};
  added.argument = *expiry;
  caller.commands.reply_later(reply_values);
}

void string_length(client& caller, words arguments) {
  caller.commands.add(action::exists, arguments[0]);
  caller.commands.reply_later([](std::span<const operation> answers, reply_buffer& out) {
    out.integer(answers[0].existed ? answers[0].number : 0);
  });
}

void set_expiring(client& caller, words arguments, time_form form, std::string_view name) {
  const auto expiry = expiry_of_value(caller, arguments[1], form, name);
  if (!expiry) return;
  add_set(caller, arguments[0], arguments[2], {.from_now = form.from_now}, *expiry);
  caller.commands.reply_later(reply_ok);
}

void setex(client& caller, words arguments) {
  set_expiring(caller, arguments, in_seconds, "setex");
}

void psetex(client& caller, words arguments) {
  set_expiring(caller, arguments, in_milliseconds, "psetex");
}

void setnx(client& caller, words arguments) {
  add_set(caller, arguments[0], arguments[1], {.if_absent = true});
  caller.commands.reply_later(reply_yes_count);
}

void getset(client& caller, words arguments) {
  add_set(caller, arguments[0], arguments[1], {.fetch = true});
  caller.commands.reply_later(reply_values);
}

void mset(client& caller, words arguments) {
  if (arguments.size() % 2 != 0) return caller.error(wrong_arity("mset"));
  for (std::size_t index = 0; index < arguments.size(); index += 2) {
    add_set(caller, arguments[index], arguments[index + 1]);
  }
  if (arguments.size() > 2) caller.commands.make_indivisible();
  caller.commands.reply_later(reply_ok);
}

void add_to(client& caller, std::string_view name, std::int64_t amount) {
  caller.commands.add(action::add, name).argument = amount;
  caller.commands.reply_later([](std::span<const operation> answers, reply_buffer& out) {
    if (answers[0].answer == verdict::not_an_integer) return out.error(not_an_integer);
    if (answers[0].answer == verdict::yes) return out.integer(answers[0].number);
    out.error("ERR increment or decrement would overflow");
  });
}

void incr(client& caller, words arguments) {
  add_to(caller, arguments[0], 1);
}

void decr(client& caller, words arguments) {
  add_to(caller, arguments[0], -1);
}

void incrby(client& caller, words arguments) {
  if (const auto amount = caller.integer(arguments[1])) add_to(caller, arguments[0], *amount);
}

void decrby(client& caller, words arguments) {
  const auto amount = caller.integer(arguments[1]);
  if (amount == std::numeric_limits<std::int64_t>::min()) {
    return caller.error("ERR decrement would overflow");
  }
  if (amount) add_to(caller, arguments[0], -*amount);
}

}  // namespace

std::span<const command> string_commands() noexcept {
  using enum command::kind;
  static constexpr auto all = std::to_array<command>({
      {"get", 1, 1, plain, get},
      {"set", 2, command::any_number, grows, set},
      {"mget", 1, command::any_number, plain, mget},
      {"mset", 2, command::any_number, grows, mset},
      {"incr", 1, 1, grows, incr},
      {"decr", 1, 1, grows, decr},
      {"incrby", 2, 2, grows, incrby},
      {"decrby", 2, 2, grows, decrby},
      {"setex", 3, 3, grows, setex},
      {"psetex", 3, 3, grows, psetex},
      {"setnx", 2, 2, grows, setnx},
      {"getset", 2, 2, grows, getset},
      {"getex", 1, command::any_number, plain, getex},
      {"strlen", 1, 1, plain, string_length},
      {"getdel", 1, 1, plain, getdel},
  });
  return all;
}

}  // namespace weft::kv
