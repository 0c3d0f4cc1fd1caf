// A family finds its members in a hash table that never grows and never loses an entry, so a reader
// needs no lock. Writers take the mutex, and publish a finished entry with a release store. They
// publish `full_` and `spill_` in the same way, so values that find no room take no lock either.
#include <weft/reactor/metrics.hpp>

#include <weft/reactor/shard_of.hpp>
#include "reactor/src/observe/metric_catalogue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <mutex>

namespace weft::metrics::detail {

class series_table::contents {
 public:
  using values = std::span<const std::string_view>;

  contents(heading about, std::vector<std::string> label_names, std::size_t most, factory make)
      : about_(std::move(about)), label_names_(std::move(label_names)), most_(most), make_(make) {
    catalogue::require(about_, !label_names_.empty(), "a family needs at least one label");
    catalogue::require(about_, most >= 1 && most <= 1'000'000,
                       "a family has room for one to a million metrics");
    catalogue::require(about_, about_.type != kind::histogram || !about_.bounds.empty(),
                       "a family of histograms needs bounds");
    catalogue::check_label_names(about_, label_names_);
    slots_ = std::vector<std::atomic<const entry*>>(std::bit_ceil(2 * most));
    catalogue::reserve(about_);
  }

  contents(const contents&) = delete;
  contents& operator=(const contents&) = delete;

  ~contents() {
    members_.clear();
    catalogue::release(about_);
  }

  series& find_or_add(values wanted) {
    if (wanted.size() != label_names_.size()) [[unlikely]] {
      catalogue::require(about_, false,
                         fmt::format("it has {} label(s), but was given {} value(s)",
                                     label_names_.size(), wanted.size()));
    }
    const bool too_long = std::ranges::any_of(
        wanted, [](std::string_view each) { return each.size() > longest_value; });
    // This is read before the table, so that a member which was added in between is not missed.
    const bool full = full_.load(std::memory_order_acquire);
    if (const entry* known = too_long ? nullptr : look_up(wanted).found) return *known->metric;
    return too_long || full ? spill() : add(wanted);
  }

 private:
  static constexpr std::size_t longest_value = 256;

  struct entry {
    std::vector<std::string> key;
    series* metric;
  };

  struct search {
    const entry* found;
    std::atomic<const entry*>& slot;  ///< Where it is, or where it belongs.
  };

  search look_up(values wanted) noexcept {
    std::uint64_t hash = 0;
    for (const std::string_view each : wanted) hash = stable_hash(hash + stable_hash(each));
    for (;; ++hash) {
      std::atomic<const entry*>& slot = slots_[hash & (slots_.size() - 1)];
      const entry* const found = slot.load(std::memory_order_acquire);
      if (found == nullptr || std::ranges::equal(found->key, wanted)) return {found, slot};
    }
  }

  series& add(values wanted) {
    const std::lock_guard hold(adding_);
    const auto [found, slot] = look_up(wanted);
    if (found != nullptr) return *found->metric;
    if (entries_.size() == most_) return make_spill();
    const entry& added =
        entries_.emplace_back(entry{{wanted.begin(), wanted.end()}, &member(wanted)});
    slot.store(&added, std::memory_order_release);
    full_.store(entries_.size() == most_, std::memory_order_release);
    return *added.metric;
  }

  series& spill() {
    if (series* made = spill_.load(std::memory_order_acquire)) return *made;
    const std::lock_guard hold(adding_);
    return make_spill();
  }

  series& make_spill() {
    series& made = member(std::vector(label_names_.size(), overflow));
    spill_.store(&made, std::memory_order_release);
    return made;
  }

  /// Values that differ only in bytes which are not UTF-8 are spelled alike, and share a member.
  series& member(values wanted) {
    labels tags;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      tags.emplace_back(label_names_[index], wanted[index]);
    }
    const std::string text = catalogue::spell_labels(std::move(tags));
    std::unique_ptr<series>& place = members_[text];
    if (!place) place = make_({about_, text});
    return *place;
  }

  heading about_;
  std::vector<std::string> label_names_;
  std::size_t most_;
  factory make_;
  std::vector<std::atomic<const entry*>> slots_;  // At most half of them are taken.
  std::atomic<bool> full_{false};
  std::atomic<series*> spill_{nullptr};

  std::mutex adding_;  // guards the two below
  std::deque<entry> entries_;
  std::map<std::string, std::unique_ptr<series>> members_;
};

series_table::series_table(heading about, std::vector<std::string> label_names, std::size_t most,
                           factory make)
    : contents_(std::make_unique<contents>(std::move(about), std::move(label_names), most, make)) {}

series_table::~series_table() = default;

series& series_table::find_or_add(std::span<const std::string_view> values) {
  return contents_->find_or_add(values);
}

}  // namespace weft::metrics::detail
