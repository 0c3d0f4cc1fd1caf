// The commands about whole databases and the server.
#include <weft/reactor/runtime.hpp>
#include "kv/commands/command.hpp"
#include "kv/keys/glob.hpp"
#include "kv/memory/process_memory.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <array>
#include <utility>

namespace weft::kv {
namespace {

void add_for_all_shards(pipeline& commands, action what, std::uint8_t database) {
  for (unsigned shard = 0; shard < commands.shard_count(); ++shard) {
    commands.add_for_shard(what, database, shard);
  }
}

void dbsize(client& caller, words /*arguments*/) {
  add_for_all_shards(caller.commands, action::count_keys, caller.settings.database);
  caller.commands.reply_later([](std::span<const operation> answers, reply_buffer& out) {
    std::int64_t total = 0;
    for (const operation& each : answers) total += each.number;
    out.integer(total);
  });
}

template <bool All>
void flush(client& caller, words arguments) {
  if (!arguments.empty() && (arguments.size() > 1 ||
                             !(is_word(arguments[0], "sync") || is_word(arguments[0], "async")))) {
    return caller.error(syntax_error);
  }
  for (std::uint8_t number = 0; number < database_count; ++number) {
    if (All || number == caller.settings.database) {
      add_for_all_shards(caller.commands, action::flush, number);
    }
  }
  caller.commands.reply_later(reply_ok);
}

/// 0 if there is none.
std::int64_t max_memory(const client& caller) noexcept {
  const std::int64_t limit = caller.keys.memory().limits().keys;
  return limit == memory_limits::none ? 0 : limit;
}

/// All sections of INFO but the last, by name.
auto info_sections(const client& caller) {
  const statistics& counts = caller.counts;
  return std::to_array<std::pair<std::string_view, std::string>>({
      {"server",
       fmt::format("# Server\r\nredis_version:{}\r\nredis_mode:standalone\r\n"
                   "weft_version:{}\r\nprocess_id:{}\r\nuptime_in_seconds:{}\r\n"
                   "cores:{}\r\nsteal:{}\r\n",
                   redis_version, version(), ::getpid(), counts.uptime() / std::chrono::seconds(1),
                   core_count(), to_string(current_steal_mode()))},
      {"clients", fmt::format("# Clients\r\nconnected_clients:{}\r\nblocked_clients:0\r\n",
                              counts.connected())},
      {"memory",
       fmt::format("# Memory\r\nused_memory:{}\r\nused_memory_rss:{}\r\nmaxmemory:{}\r\n"
                   "maxmemory_policy:noeviction\r\n",
                   caller.keys.memory().used_by_keys(), resident_memory(), max_memory(caller))},
      {"persistence",
       fmt::format("# Persistence\r\nloading:0\r\naof_enabled:{:d}\r\naof_last_write_status:{}\r\n",
                   caller.keys.durable(), caller.keys.writes_fail() ? "err" : "ok")},
      {"stats",
       fmt::format("# Stats\r\ntotal_connections_received:{}\r\ntotal_commands_processed:{}\r\n",
                   counts.connections(), counts.commands())},
      {"replication", "# Replication\r\nrole:master\r\nconnected_slaves:0\r\n"},
      {"cluster", "# Cluster\r\ncluster_enabled:0\r\n"},
  });
}

/// The first operation carries the other sections.
void reply_info(std::span<const operation> answers, reply_buffer& out) {
  std::array<std::int64_t, database_count> keys{};
  std::array<std::int64_t, database_count> expiring{};
  for (const operation& each : answers) {
    (each.what == action::count_keys ? keys : expiring)[each.subject.database] += each.number;
  }
  std::string text = fmt::format("{}# Keyspace\r\n", answers[0].text);
  for (unsigned number = 0; number < database_count; ++number) {
    if (keys[number] == 0) continue;
    text += fmt::format("db{}:keys={},expires={},avg_ttl=0\r\n", number, keys[number],
                        expiring[number]);
  }
  out.verbatim(text);
}

void info(client& caller, words arguments) {
  const auto is_wanted = [arguments](std::string_view section) {
    return arguments.empty() || std::ranges::any_of(arguments, [section](std::string_view word) {
             return is_word(word, section) || is_word(word, "all") || is_word(word, "default") ||
                    is_word(word, "everything");
           });
  };
  std::string text;
  for (const auto& [name, section] : info_sections(caller)) {
    if (is_wanted(name)) text.append(text.empty() ? "" : "\r\n").append(section);
  }
  pipeline& commands = caller.commands;
  if (!is_wanted("keyspace")) return commands.reply_now().verbatim(text);

  const std::string_view before = commands.keep({text.empty() ? text : text + "\r\n"})[0];
  for (std::uint8_t number = 0; number < database_count; ++number) {
    for (unsigned shard = 0; shard < commands.shard_count(); ++shard) {
      commands.add_for_shard(action::count_keys, number, shard).text = before;
      commands.add_for_shard(action::count_expiring, number, shard);
    }
  }
  commands.reply_later(reply_info);
}

/// These are the settings that redis-cli, redis-benchmark and libraries ask for.
void config_get(client& caller, words arguments) {
  std::vector<std::pair<std::string_view, std::string>> settings{
      {"databases", std::to_string(database_count)},
      {"maxmemory", std::to_string(max_memory(caller))},
      {"maxmemory-policy", "noeviction"},
      {"appendonly", caller.keys.durable() ? "yes" : "no"},
      {"appendfsync", "always"},
      {"save", ""}};
  std::erase_if(settings, [arguments](const auto& setting) {
    return std::ranges::none_of(arguments, [&](std::string_view word) {
      std::string pattern(word);
      std::ranges::transform(pattern, pattern.begin(), to_lower);
      return matches_glob(pattern, setting.first);
    });
  });
  reply_buffer& out = caller.commands.reply_now();
  out.map(settings.size());
  for (const auto& [name, text] : settings) {
    out.bulk(name);
    out.bulk(text);
  }
}

}  // namespace

std::span<const command> server_commands() noexcept {
  using enum command::kind;
  static constexpr auto all = std::to_array<command>({
      {"dbsize", 0, 0, plain, dbsize},
      {"flushdb", 0, command::any_number, plain, flush<false>},
      {"flushall", 0, command::any_number, everywhere, flush<true>},
      {"info", 0, command::any_number, everywhere, info},
      {"config", 1, command::any_number, container},
      {"config|help", 0, 0, plain,
       [](client& caller, words /*none*/) { list_subcommands(caller, {"GET <pattern>..."}); }},
      {"config|get", 1, command::any_number, plain, config_get},
  });
  return all;
}

}  // namespace weft::kv
