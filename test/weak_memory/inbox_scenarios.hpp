// These scenarios check inbox.hpp, sleep_flag.hpp and message_batches.hpp.
#pragma once

#include "test/weak_memory/library.hpp"
#include "test/weak_memory/scenario.hpp"

#include <array>

namespace weak_memory {

/// This is how event_loop.cpp sleeps and wakes. The driver is an ordinary flag, so the protocol
/// cannot lean on any ordering that a system call would bring.
class sleeper {
 public:
  void wake() {
    if (!flag_.claim_wake()) return;
    RL_ASSERT(++wakes_ <= announcements_);
    give_way();
    wake_is_pending_ = true;
  }

  /// The caller still expects an item, so a sleep that outlasts the senders is a lost wake-up.
  void sleep_if_empty(const auto& inbox, const unsigned& active_senders) {
    ++announcements_;
    flag_.announce();
    if (inbox.empty()) {
      while (!wake_is_pending_ && active_senders > 0) give_way();
      RL_ASSERT(wake_is_pending_);
      wake_is_pending_ = false;
    }
    flag_.withdraw();
  }

  [[nodiscard]] bool is_asleep() const { return flag_.is_set(); }

 private:
  weft::detail::sleep_flag flag_;
  bool wake_is_pending_ = false;
  unsigned announcements_ = 0;
  unsigned wakes_ = 0;
};

/// Up to three threads send to a core that sleeps whenever it has nothing to do.
///
/// Each item must arrive once, with its data and in its sender's order, and no wake-up may be lost.
class sleep_and_wake final : public scenario {
 public:
  void thread(unsigned index) override {
    if (index < senders_) send(index);
    if (index == most_senders) receive();
  }

  void verify() override { RL_ASSERT(inbox_.empty() && !core_.is_asleep()); }

 private:
  static constexpr unsigned most_senders = thread_count - 1;
  static constexpr unsigned most_items = 2;

  struct item {
    plain<item*> next;
    plain<unsigned> sender;
    plain<unsigned> number;
  };

  void send(unsigned sender) {
    for (unsigned number = 0; number < items_each_; ++number) {
      dawdle();
      item& each = items_[sender][number];
      each.sender.write(sender);
      each.number.write(number);
      inbox_.push(each);
      core_.wake();
    }
    --active_senders_;
  }

  void receive() {
    std::array<unsigned, most_senders> arrived{};
    for (unsigned missing = senders_ * items_each_; missing > 0;) {
      core_.sleep_if_empty(inbox_, active_senders_);
      if (coin()) inbox_.prefetch();
      auto items = inbox_.take_all();
      while (const item* each = items.pop_front()) {
        RL_ASSERT(each->number.read() == arrived[each->sender.read()]++);
        --missing;
      }
    }
  }

  sleeper core_;
  weft::detail::inbox<item> inbox_;
  std::array<std::array<item, most_items>, most_senders> items_;
  unsigned senders_ = 1 + rl::rand(most_senders);
  unsigned items_each_ = 1 + rl::rand(most_items);
  unsigned active_senders_ = senders_;
};

/// Two cores send runs of messages to two others. The receivers' numbers select the same batch of a
/// sender, so that batch is pushed again and again, and changes its target.
///
/// Each message must arrive once, with its data and at the right core, and no wake-up may be lost.
class batches final : public scenario {
 public:
  batches() {
    for (unsigned sender = 0; sender < sides; ++sender) {
      unsigned target = rl::rand(sides);
      for (unsigned number = 0; number < lengths[sender]; ++number) {
        if (rl::rand(3) == 0) target = 1 - target;
        letters_[sender][number].target = target;
        ++receivers_[target].missing;
      }
    }
  }

  void thread(unsigned index) override {
    if (index < sides) {
      send(index);
    } else {
      receive(index - sides);
    }
  }

  void verify() override {
    for (const receiver& each : receivers_) RL_ASSERT(each.inbox.empty() && each.missing == 0);
  }

 private:
  static constexpr unsigned sides = 2;
  static constexpr std::array<unsigned, sides> lengths{7, 3};
  /// This is a multiple of the number of batches in an outbox.
  static constexpr unsigned core_distance = 1024;
  static constexpr auto no_work = [] {};

  struct letter : weft::detail::call_message {
    letter() : call_message{.work = no_work, .caller = {}} {}
    plain<bool> in_transit;
    unsigned target = 0;
  };

  struct receiver {
    sleeper core;
    weft::detail::message_inbox inbox;
    int missing = 0;
  };

  void send(unsigned sender) {
    weft::detail::message_outbox& outbox = outboxes_[sender];
    for (unsigned number = 0; number < lengths[sender]; ++number) {
      dawdle();
      if (rl::rand(8) == 0) outbox.begin_turn();
      letter& each = letters_[sender][number];
      receiver& to = receivers_[each.target];
      each.in_transit.write(true);
      if (outbox.send(each, to.inbox, each.target * core_distance)) to.core.wake();
    }
    --active_senders_;
  }

  void receive(unsigned index) {
    receiver& self = receivers_[index];
    while (self.missing > 0) {
      self.core.sleep_if_empty(self.inbox, active_senders_);
      dawdle();
      self.inbox.take_all([&](weft::detail::call_message& message) {
        auto& each = static_cast<letter&>(message);
        RL_ASSERT(each.target == index && each.in_transit.read());
        each.in_transit.write(false);
        each.next.write(nullptr);  // A real handler may reuse the link for its reply.
        --self.missing;
      });
    }
  }

  std::array<weft::detail::message_outbox, sides> outboxes_;
  std::array<receiver, sides> receivers_;
  std::array<std::array<letter, lengths[0]>, sides> letters_;
  unsigned active_senders_ = sides;
};

}  // namespace weak_memory
