// What each action does, whether to the keys themselves or to the staged writes on top of them.
#pragma once

#include "kv/keys/glob.hpp"
#include "kv/keys/operation.hpp"
#include "kv/protocol/resp_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

// `Keys` is one of the two views in shard.cpp. Each action changes at most one thing, and as its
// last step. So on the direct view, an action that throws `std::bad_alloc` has had no effect.
namespace weft::kv::actions {

inline wall_time expiry_of(const operation& request, wall_time now) noexcept {
  wall_time time = 0;
  const bool overflows =
      __builtin_add_overflow(request.argument, request.options.from_now ? now : 0, &time);
  return overflows ? end_of_time : time;
}

template <class Keys>
bool set(const operation& request, const std::optional<content>& present, Keys& keys) {
  if (present ? request.options.if_absent : request.options.if_present) return false;
  const bool keeps = request.options.keep_expiry && present;
  keys.put(request.subject,
           {.data = request.text,
            .expires_at = keeps ? present->expires_at : expiry_of(request, keys.now())});
  return true;
}

template <class Keys>
verdict add(operation& request, const std::optional<content>& present, Keys& keys) {
  const auto before = present ? parse_integer(present->data) : 0;
  if (!before) return verdict::not_an_integer;
  if (__builtin_add_overflow(*before, request.argument, &request.number)) return verdict::overflow;
  const fmt::format_int sum(request.number);
  keys.put(request.subject, {.data = {sum.data(), sum.size()},
                             .expires_at = present ? present->expires_at : no_expiry});
  return verdict::yes;
}

template <class Keys>
bool expire(const operation& request, const content& present, Keys& keys) {
  const operation::conditions only = request.options;
  const wall_time time = expiry_of(request, keys.now());
  const bool timed = present.expires_at != no_expiry;
  // A key without an expiry lives longer than any other.
  if ((timed ? only.if_absent : only.if_present) ||
      (only.if_later && (!timed || time <= present.expires_at)) ||
      (only.if_earlier && timed && time >= present.expires_at)) {
    return false;
  }
  if (time <= keys.now()) {
    keys.erase(request.subject);
  } else {
    keys.retime(request.subject, present, time);
  }
  return true;
}

template <class Keys>
void list(std::uint8_t database, listing& wanted, const Keys& keys) {
  wanted.names.clear();
  wanted.examined = 0;
  wanted.reached = wanted.from;
  if (wanted.only_if_few && std::cmp_greater(keys.key_count(database), wanted.count)) return;
  wanted.reached = keys.for_each(
      database, wanted.from, wanted.count, [&](std::string_view name, wall_time expires_at) {
        ++wanted.examined;
        if (!has_expired(expires_at, keys.now()) && matches_glob(wanted.pattern, name)) {
          wanted.names.emplace_back(name);
        }
      });
}

template <class Keys>
verdict on_key(operation& request, Keys& keys) {
  const operation::conditions options = request.options;
  const bool looks = request.what != action::set || options.if_present || options.if_absent ||
                     options.keep_expiry || options.fetch;
  const std::optional<content> present = looks ? keys.find(request.subject) : std::nullopt;
  request.existed = present.has_value();
  if (present && (request.what == action::get || options.fetch))
    present->copy_data_to(request.found);

  if (request.what == action::set) return set(request, present, keys) ? verdict::yes : verdict::no;
  if (request.what == action::add) return add(request, present, keys);
  if (!present) return verdict::no;
  if (request.what == action::expire && !expire(request, *present, keys)) return verdict::no;
  if (request.what == action::remove) keys.erase(request.subject);
  if (request.what == action::persist) {
    if (present->expires_at == no_expiry) return verdict::no;
    keys.retime(request.subject, *present, no_expiry);
  }
  if (request.what == action::exists) request.number = std::ssize(present->data);
  if (request.what == action::time_to_live) {
    request.number = present->expires_at == no_expiry
                         ? -1
                         : std::max<wall_time>(present->expires_at - keys.now(), 0);
  }
  return verdict::yes;
}

template <class Keys>
verdict perform(operation& request, Keys& keys) {
  const std::uint8_t database = request.subject.database;
  switch (request.what) {
    case action::count_keys:
      request.number = keys.key_count(database);
      return verdict::yes;
    case action::count_expiring:
      request.number = keys.expiring_count(database);
      return verdict::yes;
    case action::list:
      list(database, *request.names, keys);
      return verdict::yes;
    case action::flush:
      keys.flush(database);
      return verdict::yes;
    default:
      return on_key(request, keys);
  }
}

}  // namespace weft::kv::actions
