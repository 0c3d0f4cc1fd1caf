#include "shard.hpp"

#include "resp_parser.hpp"

#include <algorithm>

namespace weft::kv {
namespace {

constexpr wall_time end_of_time = std::numeric_limits<wall_time>::max();

entry entry_of(std::string_view data, wall_time expires_at, serial_number logged_in = 0) {
  entry made{.data = {}, .expires_at = expires_at, .logged_in = logged_in};
  made.data.assign(data);
  return made;
}

}  // namespace

/// The table as it is.
class shard::direct_view {
 public:
  direct_view(shard& owner, const operation& request) : owner_(owner), request_(request) {}

  [[nodiscard]] const entry* find(wall_time now) const {
    const entry* found = owner_.table_.find(request_.partition, request_.key);
    if (found == nullptr || !found->expired(now)) return found;
    // A staged write that found it alive may be about to extend its life.
    const bool in_suspense =
        !found->expired(owner_.staged_at_) && owner_.staged_.contains(request_.key);
    return in_suspense ? found : nullptr;
  }

  void put(entry content) {
    owner_.table_.put(request_.partition, request_.key, std::move(content));
  }
  void erase() { owner_.table_.erase(request_.partition, request_.key); }
  void retime(const entry& /*present*/, wall_time expires_at) {
    owner_.table_.retime(request_.partition, request_.key, expires_at);
  }
  [[nodiscard]] std::int64_t size() const { return std::ssize(owner_.table_); }

 private:
  shard& owner_;
  const operation& request_;
};

/// The table with the staged writes on top.
class shard::staged_view {
 public:
  staged_view(shard& owner, const operation& request) : owner_(owner), request_(request) {}

  [[nodiscard]] const entry* find(wall_time now) const {
    const entry* found = find_any();
    return found != nullptr && !found->expired(now) ? found : nullptr;
  }

  void put(entry content) {
    owner_.staged_growth_ += find_any() == nullptr ? 1 : 0;
    slot() = {std::move(content), true};
  }
  void erase() {
    --owner_.staged_growth_;
    slot() = {};
  }
  void retime(const entry& present, wall_time expires_at) {
    entry retimed{present.data, expires_at, present.logged_in};
    slot().content = std::move(retimed);
  }
  [[nodiscard]] std::int64_t size() const {
    return std::ssize(owner_.table_) + owner_.staged_growth_;
  }

 private:
  [[nodiscard]] const entry* find_any() const {
    const auto staged = owner_.staged_.find(request_.key);
    if (staged == owner_.staged_.end()) return owner_.table_.find(request_.partition, request_.key);
    const std::optional<entry>& content = staged->second.content;
    return content ? &*content : nullptr;
  }

  staged_key& slot() { return owner_.staged_[std::string(request_.key)]; }

  shard& owner_;
  const operation& request_;
};

template <class View>
void shard::perform(operation& request, wall_time now, View keys) {
  if (request.what == action::count_keys) {
    request.number = keys.size();
    return;
  }
  const entry* const present = request.what == action::set ? nullptr : keys.find(now);
  const auto answer = [&request](bool yes) {
    request.answer = yes ? verdict::yes : verdict::no;
    return yes;
  };
  switch (request.what) {
    case action::get:
      if (answer(present != nullptr)) request.found = present->data;
      break;
    case action::time_to_live:
      if (answer(present != nullptr)) {
        request.number = present->expires_at == no_expiry
                             ? -1
                             : std::max<wall_time>(present->expires_at - now, 0);
      }
      break;
    case action::set:
    case action::set_if_absent:
    case action::set_if_present:
      if (answer((present != nullptr) == (request.what == action::set_if_present))) {
        keys.put(entry_of(request.text, request.number));
      }
      break;
    case action::remove:
      if (answer(present != nullptr)) keys.erase();
      break;
    case action::add: {
      const auto before = present != nullptr ? parse_integer(present->data.view()) : 0;
      if (!before) {
        request.answer = verdict::not_an_integer;
      } else if (__builtin_add_overflow(*before, request.number, &request.number)) {
        request.answer = verdict::overflow;
      } else {
        answer(true);
        keys.put(entry_of(std::to_string(request.number),
                          present != nullptr ? present->expires_at : no_expiry));
      }
      break;
    }
    case action::expire:
      if (!answer(present != nullptr)) break;
      if (request.number <= now) {
        keys.erase();
      } else {
        keys.retime(*present, request.number);
      }
      break;
    case action::persist:
      if (answer(present != nullptr && present->expires_at != no_expiry)) {
        keys.retime(*present, no_expiry);
      }
      break;
    case action::exists:
    case action::count_keys:
      answer(present != nullptr);
      break;
  }
}

void shard::advance_clock(wall_time now) noexcept {
  // Pipelines read the time before they queue, so a slightly older one must not bring back a key
  // that was seen expired. Anything more is the system's clock being set back, and is followed.
  constexpr wall_time queueing_allowance = 100;
  if (now > clock_ || now < clock_ - queueing_allowance) clock_ = now;
}

void shard::run(operation& request, wall_time now) {
  advance_clock(now);
  perform(request, clock_, direct_view(*this, request));
}

void shard::stage(operation& request, wall_time now) {
  advance_clock(now);
  const bool first = staged_.empty();
  if (first) staged_at_ = clock_;
  perform(request, staged_at_, staged_view(*this, request));
  if (first && !staged_.empty()) table_.sweep_until(staged_at_);
}

std::string shard::staged_record(serial_number serial) const {
  std::string record;
  for (const auto& [key, staged] : staged_) {
    change made{.what = change::kind::erase, .key = key, .data = {}};
    if (staged.content) {
      made.what = staged.data_changed ? change::kind::put : change::kind::retime;
      made.expires_at = staged.content->expires_at;
      made.data = staged.content->data.view();
    }
    encode(made, serial, record);
  }
  return record;
}

void shard::commit(serial_number serial) {
  for (auto& [key, staged] : staged_) {
    if (staged.content) {
      if (staged.data_changed) staged.content->logged_in = serial;
      table_.put(partition_of(key), key, std::move(*staged.content));
    } else {
      table_.erase(partition_of(key), key);
    }
  }
  discard();
}

void shard::discard() {
  if (staged_.empty()) return;
  staged_ = decltype(staged_)();
  staged_growth_ = 0;
  open();
}

void shard::replay(const change& logged, serial_number serial) {
  const unsigned partition = partition_of(logged.key);
  switch (logged.what) {
    case change::kind::put:
      table_.put(partition, logged.key, entry_of(logged.data, logged.expires_at, serial));
      break;
    case change::kind::erase:
      table_.erase(partition, logged.key);
      break;
    case change::kind::retime:
      table_.retime(partition, logged.key, logged.expires_at);
      break;
  }
}

void shard::open() {
  table_.sweep_until(end_of_time);
}

std::optional<entry> shard::still_in(std::string_view key, serial_number serial) const {
  const entry* found = table_.find(partition_of(key), key);
  return found != nullptr && found->logged_in == serial ? std::optional(*found) : std::nullopt;
}

void shard::moved_to(std::string_view key, serial_number serial) {
  table_.relog(partition_of(key), key, serial);
}

}  // namespace weft::kv
