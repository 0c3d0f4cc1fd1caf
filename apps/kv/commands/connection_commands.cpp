// The commands about the connection itself.
#include "kv/commands/command.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace weft::kv {
namespace {

void ping(client& caller, words arguments) {
  if (arguments.size() > 1) return caller.error(wrong_arity("ping"));
  reply_buffer& out = caller.commands.reply_now();
  arguments.empty() ? out.status("PONG") : out.bulk(arguments[0]);
}

void select_database(client& caller, words arguments) {
  const auto number = caller.integer(arguments[0]);
  if (!number) return;
  if (!std::in_range<int>(*number)) {
    return caller.error("ERR value is out of range, value must between -2147483648 and 2147483647");
  }
  if (*number < 0 || *number >= database_count) return caller.error("ERR DB index is out of range");
  caller.settings.database = static_cast<std::uint8_t>(*number);
  caller.commands.reply_now().ok();
}

/// Replies with an error if it is not.
bool is_good_name(client& caller, std::string_view name) {
  constexpr std::size_t longest_name = 1024;
  if (name.size() > longest_name) {
    caller.error(fmt::format("ERR a client's name has at most {} bytes", longest_name));
    return false;
  }
  const bool good = std::ranges::all_of(name, [](char each) { return each >= '!' && each <= '~'; });
  if (!good)
    caller.error("ERR Client names cannot contain spaces, newlines or special characters.");
  return good;
}

void describe_server(const client& caller, reply_buffer& out) {
  const auto text = [&out](std::string_view name, std::string_view value) {
    out.bulk(name);
    out.bulk(value);
  };
  out.map(7);
  text("server", "redis");
  text("version", redis_version);
  out.bulk("proto");
  out.integer(static_cast<int>(caller.settings.spoken));
  out.bulk("id");
  out.integer(caller.id);
  text("mode", "standalone");
  text("role", "master");
  out.bulk("modules");
  out.array(0);
}

void hello(client& caller, words arguments) {
  client_settings wanted = caller.settings;
  if (!arguments.empty()) {
    const auto version = parse_integer(arguments[0]);
    if (!version) return caller.error("ERR Protocol version is not an integer or out of range");
    if (*version != 2 && *version != 3) return caller.error("NOPROTO unsupported protocol version");
    wanted.spoken = static_cast<protocol>(*version);
    arguments = arguments.subspan(1);
  }
  bool user_exists = true;
  while (!arguments.empty()) {
    if (is_word(arguments[0], "auth") && arguments.size() >= 3) {
      // As on a Redis without passwords, the default user needs none.
      user_exists = arguments[1] == "default";
      arguments = arguments.subspan(3);
    } else if (is_word(arguments[0], "setname") && arguments.size() >= 2) {
      if (!is_good_name(caller, arguments[1])) return;
      wanted.name = arguments[1];
      arguments = arguments.subspan(2);
    } else {
      return caller.error(
          fmt::format("ERR Syntax error in HELLO option '{}'", shown(arguments[0])));
    }
  }
  if (!user_exists) {
    return caller.error("WRONGPASS invalid username-password pair or user is disabled.");
  }
  caller.settings = std::move(wanted);
  describe_server(caller, caller.commands.reply_now());
}

void set_name(client& caller, words arguments) {
  if (!is_good_name(caller, arguments[0])) return;
  caller.settings.name = arguments[0];
  caller.commands.reply_now().ok();
}

void get_name(client& caller, words /*arguments*/) {
  reply_buffer& out = caller.commands.reply_now();
  caller.settings.name.empty() ? out.null() : out.bulk(caller.settings.name);
}

void get_id(client& caller, words /*arguments*/) {
  caller.commands.reply_now().integer(caller.id);
}

/// Libraries say who they are. No command shows it, so it is not kept.
void set_info(client& caller, words arguments) {
  if (!is_word(arguments[0], "lib-name") && !is_word(arguments[0], "lib-ver")) {
    return caller.error(fmt::format("ERR Unrecognized option '{}'", shown(arguments[0])));
  }
  caller.commands.reply_now().ok();
}

}  // namespace

std::span<const command> connection_commands() noexcept {
  using enum command::kind;
  static constexpr auto all = std::to_array<command>({
      {"multi", 0, 0, multi},
      {"exec", 0, 0, exec},
      {"discard", 0, 0, discard},
      {"watch", 1, command::any_number, watch},
      {"unwatch", 0, 0, unwatch},
      {"quit", 0, command::any_number, quit},
      {"ping", 0, command::any_number, plain, ping},
      {"echo", 1, 1, plain, ping},
      {"select", 1, 1, sets_up, select_database},
      {"hello", 0, command::any_number, sets_up, hello},
      {"client", 1, command::any_number, container},
      {"client|setname", 1, 1, sets_up, set_name},
      {"client|getname", 0, 0, plain, get_name},
      {"client|help", 0, 0, plain,
       [](client& caller, words /*none*/) {
         list_subcommands(caller, {"GETNAME", "ID", "SETINFO <option> <value>", "SETNAME <name>"});
       }},
      {"client|id", 0, 0, plain, get_id},
      {"client|setinfo", 2, 2, plain, set_info},
  });
  return all;
}

}  // namespace weft::kv
