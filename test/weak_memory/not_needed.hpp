// These are the weakenings that the protocols survive. The check fails if one of them breaks a
// scenario, if one names no weakening that was tried, or if any other weakening breaks none.
//
// An entry is no advice to weaken the library. Each was tried alone and in random executions only,
// and two that are harmless apart may be harmful together.
#pragma once

#include <array>
#include <string_view>

namespace weak_memory {

struct spare_ordering {
  std::string_view site;
  std::string_view enough;  ///< The site may have this ordering, or any that is stronger.
  std::string_view reason;
};

inline constexpr auto not_needed = std::to_array<spare_ordering>({
    {"fiber_state borrow: word_.fetch_and", "acquire",
     "The census has nothing to hand over until it parks the fiber again."},
    {"inbox push: failed newest_.compare_exchange_weak", "relaxed",
     "The pointer that a failure reads is only stored, and never followed."},
    {"inbox take_all: newest_.exchange", "acq_rel",
     "The sleep protocol rests on push and empty, and taking is no step of it."},
    {"sleep_flag withdraw: asleep_.store", "relaxed",
     "A sender that still sees the flag only causes a needless wake."},
    {"sleep_flag claim_wake: asleep_.exchange", "relaxed",
     "The load before it is the protocol's step, and the exchange only picks one waker."},
    {"sleep_flag is_set: asleep_.load", "relaxed",
     "It is a hint, on which no wake and no data depend."},
    {"partition_lease line_up: word_.fetch_or", "relaxed",
     "It orders the inbox, whose own ordering is enough for Relacy, and writes_, which is "
     "unwatched."},
    {"partition_lease grant: word_.exchange", "relaxed",
     "It orders the inbox, whose own ordering is enough for Relacy."},
    {"partition_lease begin_round: word_.fetch_add", "relaxed",
     "The reads reach other threads through a queue, and release the word when they end."},
    {"steal_queue size: head_.load", "acquire",
     "An old head only makes the size larger, which cannot hide a backlog."},
    {"steal_queue take_half: head_.load", "relaxed",
     "A head that is ahead of the tail gives a size above the capacity, and another try."},
});

}  // namespace weak_memory
