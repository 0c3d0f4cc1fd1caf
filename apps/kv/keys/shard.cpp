#include "kv/keys/shard.hpp"

#include "kv/keys/actions.hpp"

#include <new>

namespace weft::kv {

/// The keys as they are.
class shard::direct_view {
 public:
  explicit direct_view(shard& owner) noexcept : owner_(owner), keys_(owner.keys_) {}

  [[nodiscard]] wall_time now() const noexcept { return owner_.clock_; }

  [[nodiscard]] std::optional<content> find(const key& wanted) noexcept {
    const entry* const found = keys_.at(wanted.database).find(wanted);
    if (found == nullptr) return std::nullopt;
    if (!has_expired(found->expires_at, now())) return found->held();
    if (const auto staged_at = owner_.staged_at_) {
      // A staged write that found it alive may be about to extend its life.
      const bool in_suspense =
          !has_expired(found->expires_at, *staged_at) && owner_.staged_.affects(wanted);
      return in_suspense ? std::optional(found->held()) : std::nullopt;
    }
    keys_.at(wanted.database).erase(wanted);
    keys_.settle(wanted);
    return std::nullopt;
  }

  [[nodiscard]] std::int64_t key_count(std::uint8_t number) const noexcept {
    return keys_.at(number).sums().keys;
  }
  [[nodiscard]] std::int64_t expiring_count(std::uint8_t number) const noexcept {
    return keys_.at(number).sums().expiring;
  }

  key_position for_each(std::uint8_t number, key_position from, std::size_t count,
                        const auto& visit) const {
    const database& stored = keys_.at(number);
    const key_position end = stored.position_after(from, count);
    stored.for_each(from, end, [&](const key& /*named*/, const entry& each) {
      visit(each.name(), each.expires_at);
    });
    return end;
  }

  void put(const key& named, const content& held) {
    keys_.put(named, held, 0);
    keys_.settle(named);
  }
  void erase(const key& named) noexcept {
    keys_.erase(named);
    keys_.settle(named);
  }
  void retime(const key& named, const content& /*present*/, wall_time expires_at) noexcept {
    keys_.retime(named, expires_at);
  }
  void flush(std::uint8_t number) noexcept { keys_.flush(number); }

 private:
  shard& owner_;
  keyspace& keys_;
};

/// The keys with the staged writes on top.
class shard::staged_view {
 public:
  staged_view(staged_writes& staged, wall_time now, wall_time logged_until) noexcept
      : staged_(staged), now_(now), logged_until_(logged_until) {}

  [[nodiscard]] wall_time now() const noexcept { return now_; }

  [[nodiscard]] std::optional<content> find(const key& wanted) const noexcept {
    const auto found = staged_.find(wanted);
    return found && !has_expired(found->expires_at, now_) ? found : std::nullopt;
  }

  [[nodiscard]] std::int64_t key_count(std::uint8_t number) const noexcept {
    return staged_.key_count(number);
  }
  [[nodiscard]] std::int64_t expiring_count(std::uint8_t number) const noexcept {
    return staged_.expiring_count(number);
  }

  key_position for_each(std::uint8_t number, key_position from, std::size_t count,
                        const auto& visit) const {
    const database& stored = staged_.under(number);
    const key_position end = stored.position_after(from, count);
    stored.for_each(from, end, [&](key named, const entry& each) {
      named.database = number;
      if (!staged_.affects(named)) visit(each.name(), each.expires_at);
    });
    staged_.for_each([&](const staged_writes::write& each) {
      const key& named = each.subject;
      if (each.exists && named.database == number && named.position >= from &&
          named.position < end) {
        visit(named.name, each.expires_at);
      }
    });
    return end;
  }

  void put(const key& named, const content& held) { staged_.put(named, held); }
  void erase(const key& named) { staged_.erase(named); }
  void retime(const key& named, const content& present, wall_time expires_at) {
    if (has_expired(present.expires_at, logged_until_)) {
      return put(named, {present.data, present.shared, expires_at});
    }
    staged_.retime(named, present, expires_at);
  }
  void flush(std::uint8_t number) noexcept { staged_.flush(number); }

 private:
  staged_writes& staged_;
  wall_time now_;
  wall_time logged_until_;
};

void shard::advance_clock(wall_time now) noexcept {
  // Pipelines read the time before they queue, so a slightly older one must not bring back a key
  // that was seen expired. Anything more is the system's clock being set back, and is followed.
  constexpr wall_time queueing_allowance = 100;
  if (now > clock_ || now < clock_ - queueing_allowance) clock_ = now;
}

void shard::run(operation* first, wall_time now) noexcept {
  advance_clock(now);
  direct_view view(*this);
  for_each(first, [&view](operation& request) {
    try {
      request.answer = actions::perform(request, view);
    } catch (const std::bad_alloc&) {
      request.answer = verdict::no_memory;
    }
  });
}

void shard::stage(operation* first, wall_time now, wall_time logged_until) {
  advance_clock(now);
  if (!staged_at_) {
    staged_at_ = clock_;
    keys_.allow_sweeping(false);
  }
  staged_view view(staged_, clock_, logged_until);
  for_each(first,
           [&view](operation& request) { request.answer = actions::perform(request, view); });
}

void shard::commit(log_mark mark) noexcept {
  staged_.commit(mark);
  staged_at_.reset();
  keys_.allow_sweeping(true);
}

void shard::discard() noexcept {
  staged_.discard();
  staged_at_.reset();
  keys_.allow_sweeping(true);
}

void shard::add_watch(watch& added, wall_time now) {
  advance_clock(now);
  if (const auto present = direct_view(*this).find(added.subject)) {
    added.expires_at = present->expires_at;
  }
  keys_.add_watch(added);
}

bool shard::has_changed(const watch& watched, wall_time now) noexcept {
  advance_clock(now);
  return watched.touched || has_expired(watched.expires_at, clock_) ||
         staged_.affects(watched.subject);
}

}  // namespace weft::kv
