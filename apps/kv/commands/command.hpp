// What a command is, and what its handler works with. Replies and errors are those of Redis 7.0.
#pragma once

#include "kv/commands/pipeline.hpp"
#include "kv/commands/statistics.hpp"
#include "kv/protocol/resp_parser.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weft::kv {

/// One connection, as its commands see it.
struct client {
  void error(std::string_view message) { commands.reply_now().error(message); }

  /// Replies with an error if it is none.
  std::optional<std::int64_t> integer(std::string_view text);

  store& keys;
  const statistics& counts;
  std::int64_t id;
  client_settings& settings;
  pipeline& commands;
};

struct command {
  enum class kind : std::uint8_t {
    plain,
    grows,       ///< It is refused when memory is full.
    everywhere,  ///< It has operations for each database on each shard.
    sets_up,     ///< It changes the client's settings.
    container,   ///< Its first argument names the command, which is listed as "name|argument".
    // The interpreter runs these itself.
    multi,
    exec,
    discard,
    watch,
    unwatch,
    quit,
  };

  static constexpr std::size_t any_number = kv::most_arguments;

  std::string_view name;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  kind is;
  /// Gives exactly one reply. The arguments last until the pipeline has run.
  void (*run)(client& caller, words arguments) = nullptr;
};

std::span<const command> string_commands() noexcept;
std::span<const command> key_commands() noexcept;
std::span<const command> connection_commands() noexcept;
std::span<const command> server_commands() noexcept;

/// The version whose commands these are, which is what clients are told.
inline constexpr std::string_view redis_version = "7.0.0";

inline constexpr std::string_view not_an_integer = "ERR value is not an integer or out of range";
inline constexpr std::string_view syntax_error = "ERR syntax error";

std::string wrong_arity(std::string_view name);

constexpr char to_lower(char letter) noexcept {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | 0x20) : letter;
}

inline bool is_word(std::string_view given, std::string_view lower_case) noexcept {
  return std::ranges::equal(given, lower_case, {}, to_lower);
}

/// As Redis shows a client's text in an error.
inline std::string_view shown(std::string_view text, std::size_t limit = 128) noexcept {
  return text.substr(0, std::min(text.find('\0'), limit));
}

/// How a command gives an expiry.
struct time_form {
  bool operator==(const time_form&) const = default;

  /// Empty if the time that it stands for is out of range.
  [[nodiscard]] std::optional<std::int64_t> to_milliseconds(std::int64_t amount) const noexcept;

  std::int64_t unit_ms;
  bool from_now;
};

inline constexpr time_form in_seconds{1000, true};
inline constexpr time_form in_milliseconds{1, true};
inline constexpr time_form at_second{1000, false};
inline constexpr time_form at_millisecond{1, false};

std::string invalid_expiry(std::string_view name);

// Replies that several commands share.

void list_subcommands(client& caller, std::initializer_list<std::string_view> usages);
void reply_ok(std::span<const operation> answers, reply_buffer& out);
void reply_yes_count(std::span<const operation> answers, reply_buffer& out);

}  // namespace weft::kv
