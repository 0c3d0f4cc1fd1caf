// What a command asks of one key or one shard, and the answer.
#pragma once

#include "kv/keys/key.hpp"
#include "kv/keys/value.hpp"
#include "kv/keys/wall_time.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::kv {

enum class action : std::uint8_t {
  get,
  exists,  ///< It also gives the value's length.
  time_to_live,
  count_keys,  ///< Of one shard, as are the next three.
  count_expiring,
  list,
  flush,
  remove,
  expire,
  persist,
  set,
  add,
};

/// What a command needs of the store. When memory or the disk is short, the last is refused first.
enum class need : std::uint8_t { reading, changing, growing };

constexpr need need_of(action what) noexcept {
  return what >= action::set     ? need::growing
         : what >= action::flush ? need::changing
                                 : need::reading;
}

enum class verdict : std::uint8_t {
  yes,
  no,
  not_an_integer,
  overflow,
  no_memory,
  postponed,  ///< It has not run, because the shard is staging a group of writes.
};

/// One shard's part of a SCAN.
struct listing {
  key_position from = 0;
  std::size_t count = 0;
  std::string_view pattern;
  /// The shard lists nothing unless it has at most `count` keys.
  bool only_if_few = false;

  std::vector<std::string> names{};
  std::size_t examined = 0;
  key_position reached = 0;
};

struct operation {
  /// The options of SET and EXPIRE. For `expire`, present and absent are said of the old expiry.
  struct conditions {
    bool if_present : 1 = false;
    bool if_absent : 1 = false;
    bool if_later : 1 = false;
    bool if_earlier : 1 = false;
    bool keep_expiry : 1 = false;
    /// The expiry is a span, which starts when the operation runs and not when it was sent.
    bool from_now : 1 = false;
    bool fetch : 1 = false;  ///< A write also gives the old value, as `get` does.
  };

  operation(action asked, std::uint8_t database, unsigned on_shard) noexcept
      : what(asked), needs(need_of(asked)), shard(on_shard) {
    subject.database = database;
  }

  key subject;
  operation* next_on_shard = nullptr;
  action what;
  conditions options;
  /// The greatest need in its command or transaction, so that those are refused whole.
  need needs;
  bool refused = false;
  verdict answer = verdict::no;
  bool existed = false;
  unsigned shard;
  std::string_view text;      ///< To be set.
  std::int64_t argument = 0;  ///< An expiry time, or an amount to add.
  std::int64_t number = 0;    ///< The answer's sum, count or time to live.
  listing* names = nullptr;
  value found;
};

}  // namespace weft::kv
