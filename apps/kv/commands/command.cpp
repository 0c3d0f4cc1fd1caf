#include "kv/commands/command.hpp"

#include <fmt/core.h>

namespace weft::kv {

std::optional<std::int64_t> client::integer(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number) error(not_an_integer);
  return number;
}

std::string wrong_arity(std::string_view name) {
  return fmt::format("ERR wrong number of arguments for '{}' command", name);
}

std::optional<std::int64_t> time_form::to_milliseconds(std::int64_t amount) const noexcept {
  wall_time time = 0;
  if (__builtin_mul_overflow(amount, unit_ms, &amount) ||
      __builtin_add_overflow(amount, from_now ? wall_clock() : 0, &time)) {
    return std::nullopt;
  }
  return amount;
}

std::string invalid_expiry(std::string_view name) {
  return fmt::format("ERR invalid expire time in '{}' command", name);
}

void list_subcommands(client& caller, std::initializer_list<std::string_view> usages) {
  reply_buffer& out = caller.commands.reply_now();
  out.array(usages.size());
  for (const std::string_view each : usages) out.status(each);
}

void reply_ok(std::span<const operation> /*answers*/, reply_buffer& out) {
  out.ok();
}

void reply_yes_count(std::span<const operation> answers, reply_buffer& out) {
  out.integer(std::ranges::count(answers, verdict::yes, &operation::answer));
}

}  // namespace weft::kv
