/* One fiber's waits against a waker, a timer and a canceller: fiber_state.hpp and wait.cpp.
 *
 * The fiber makes two waits. The first has a deadline and can be cancelled, and is given up if it
 * fails. The second ignores both, so only its own wake may end it. Each atomic block is one
 * successful compare-and-swap on the state word, or one section under the timer wheel's lock.
 *
 * Must hold: the fiber is scheduled only while it is switched out, and once; a wait ends as woken
 * exactly if its waker won; and nothing hangs.
 */

/* The state word. */
bool parked, interrupted;
byte generation;

bool on_stack = true;  /* running, or not yet switched out */
bool queued;
bool stop_raised, timer_armed;

/* The tickets that the fiber has published, and what became of them. */
byte tickets[2];
byte published;
bool sent[2], delivered[2];

/* The first wait may be left to depend on any one of the three. */
bool has_waker, has_deadline, has_canceller;

inline schedule() {
  assert(!on_stack && !queued);
  queued = true
}

inline claim(ticket, won, was_parked) {
  atomic {
#ifdef WITHOUT_GENERATION_CHECK_IN_CLAIM
    won = true;
#else
    won = generation == ticket;
#endif
    was_parked = won && parked;
    if
    :: won ->
       generation++;
#ifndef WITHOUT_CLAIM_CLEARING_PARKED
       parked = false
#endif
    :: else
    fi
  }
}

inline interrupt(was_parked) {
  atomic {
    was_parked = parked;
#ifndef WITHOUT_INTERRUPTED_FLAG
    interrupted = interrupted || !parked;
#endif
#ifndef WITHOUT_INTERRUPT_CLEARING_PARKED
    parked = false
#endif
  }
}

inline park_transition(ticket) {
  atomic {
    if
#ifndef WITHOUT_GENERATION_CHECK_IN_PARK
    :: generation != ticket -> ready_again = true
#endif
    :: else ->
       ready_again = interrupted;
       parked = !interrupted;
       interrupted = false
    fi
  }
}

/* park, with the next context's `finish_switch`. */
inline park(ticket) {
#ifdef WITHOUT_SWITCHING_OUT_FIRST
  park_transition(ticket);
  on_stack = false;
#else
  on_stack = false;
  park_transition(ticket);
#endif
  if
  :: ready_again -> schedule()
  :: else
  fi;
  atomic { queued -> queued = false; on_stack = true }
}

inline block_until(ticket, timed, stoppable) {
  expired = false;
  do
  :: stopped = stoppable && stop_raised;
     if
     :: stopped && generation == ticket || expired -> woken = false; break
     :: else
     fi;
     timer_armed = timed;
     park(ticket);
     atomic { expired = timed && !timer_armed; timer_armed = false }
#ifndef WITHOUT_CLAIM_CHECK_AFTER_RESUMING
     if
     :: generation != ticket -> woken = true; break
     :: else
     fi
#else
     woken = true; break
#endif
  od
}

proctype waker(byte wait) {
  bool won, was_parked;
  published > wait;
  sent[wait] = true;
  atomic { claim(tickets[wait], won, was_parked); delivered[wait] = won }
  if
  :: was_parked -> schedule()
  :: else
  fi
}

proctype timer() {
  bool was_parked;
end:
  do
  :: atomic { timer_armed -> timer_armed = false; interrupt(was_parked) }
     if
     :: was_parked -> schedule()
     :: else
     fi
  od
}

proctype canceller() {
  bool was_parked;
#ifdef WITHOUT_RAISING_BEFORE_INTERRUPT
  interrupt(was_parked);
  stop_raised = true;
#else
  stop_raised = true;
  interrupt(was_parked);
#endif
  if
  :: was_parked -> schedule()
  :: else
  fi
}

proctype fiber() {
  bool ready_again, expired, stopped, woken, gave_up, was_parked;

  tickets[0] = generation;
  published = 1;
  block_until(tickets[0], has_deadline, true);
#ifndef WITHOUT_GIVING_UP_BY_CLAIM
  if
  :: !woken -> claim(tickets[0], gave_up, was_parked); woken = !gave_up
  :: else
  fi;
#endif
  assert(woken == delivered[0]);

  tickets[1] = generation;
  published = 2;
  block_until(tickets[1], false, false);
  assert(woken && sent[1] && delivered[1])
}

init {
  atomic {
    if :: has_waker = true :: skip fi;
    if :: has_deadline = true :: skip fi;
    if :: has_canceller = true :: has_waker || has_deadline fi;
    run fiber();
    run waker(1);
    run timer();
    if :: has_waker -> run waker(0) :: else fi;
    if :: has_canceller -> run canceller() :: else fi
  }
}
