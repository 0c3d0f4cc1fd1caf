/* One core's lease: shard_lease.hpp, shard_state.hpp, shard_loan.cpp and event_loop.cpp.
 *
 * The owner is sent a pinned fiber, and may once get stuck in a mobile fiber until the callers
 * have their answers. Each of two callers may drop a foreign pointer, and then makes a call, which
 * may arm a timer. The pinned fiber has dropped a pointer too. A thief helps a stuck owner.
 *
 * Must hold: one thread at a time is inside the shard, nothing overtakes its own fiber's drop, only
 * a stuck owner is overtaken, and in the end all calls, the timer and the pinned fiber have run.
 */

#define CALLERS 2
#define PINNED CALLERS
#define DROP(who) (1 << (who))
#define CALL(who) (8 << (who))
#define ALL_CALLS (CALL(0) | CALL(1))

bool held, wanted;        /* the lease's word */
bool holds, away;         /* the owner's view */
bool stuck, asleep, doorbell;
byte inbox, sent, done;
byte inside;
bool timer_armed, pinned_sent, pinned_ready;

inline use_shard() {
  atomic { inside++; assert(inside == 1) }
  inside--
}

inline answer(taken) {
  atomic { taken = inbox; inbox = 0 }
  use_shard();
  atomic { done = done | taken; taken = 0 }
}

inline wake_owner() {
  atomic { doorbell = doorbell || asleep; asleep = false }
}

#if defined(WITHOUT_YIELDING_TO_OWNER)
#define IS_OPEN (!held)
#elif defined(WITHOUT_OVERTAKING)
#define IS_OPEN (!held && !wanted)
#else
#define IS_OPEN (!held && (!wanted || stuck))
#endif

inline set_held() {
  assert(!away || stuck);
  held = true;
#ifdef WITHOUT_KEEPING_WANTED
  wanted = false
#endif
}

inline borrow(got) {
#ifdef WITHOUT_ATOMIC_BORROW
  got = IS_OPEN;
  held = held || got
#else
  atomic { got = IS_OPEN; if :: got -> set_held() :: else fi }
#endif
}

inline give_back(must_wake) {
#ifndef WITHOUT_TELLING_OF_TIMER
  wanted = wanted || timer_armed;
#endif
  atomic { held = false; must_wake = wanted }
#ifndef WITHOUT_WAKE_ON_RETURN
  if :: must_wake -> wake_owner() :: else fi
#endif
}

inline try_to_take() {
  atomic {
    away = held;
    holds = !held;
    held = true;
#ifndef WITHOUT_SETTING_WANTED
    wanted = away
#else
    wanted = false
#endif
  }
}

#ifdef WITHOUT_WAITING_FOR_NEXT_TURN
#define MAY_TRY (!holds)
#else
#define MAY_TRY (!holds && !away)
#endif

inline take() {
  if :: MAY_TRY -> try_to_take() :: else fi
}

inline let_go() {
  if :: holds -> atomic { held = false; wanted = false; holds = false } :: else fi
}

#define IS_BACK (wanted && !held)

active [CALLERS] proctype caller() {
  bool got;
  byte taken;
  if
  :: atomic { inbox = inbox | DROP(_pid); sent = sent | DROP(_pid) } wake_owner()
  :: skip
  fi;
  borrow(got);
  if
  :: got ->
#ifndef WITHOUT_ANSWERING_FIRST
     answer(taken);
#endif
     assert((done & DROP(_pid)) == (sent & DROP(_pid)));
     use_shard();
     if :: timer_armed = true :: skip fi;
     give_back(got);
     done = done | CALL(_pid)
  :: else ->
     inbox = inbox | CALL(_pid);
     wake_owner()
  fi
}

active proctype pinned_fiber() {
  atomic { inbox = inbox | DROP(PINNED); sent = sent | DROP(PINNED) }
  pinned_sent = true;
  wake_owner()
}

active proctype owner() {
  byte taken;
  bool was_stuck, has_work;
  do
  :: atomic { pinned_ready = pinned_ready || pinned_sent; pinned_sent = false }

     /* shard_state::tend */
     if :: IS_BACK -> try_to_take() :: else fi;
     if :: holds -> timer_armed = false :: else fi;

     /* event_loop::answer_calls */
     if
     :: inbox != 0 -> take(); if :: holds -> answer(taken) :: else fi
     :: else
     fi;

     /* scheduler::run_slice */
     if
     :: pinned_ready ->
#ifndef WITHOUT_TAKING_FOR_PINNED
        take();
#endif
        if
#ifdef WITHOUT_TAKING_FOR_PINNED
        :: !away ->
#else
        :: holds ->
#endif
           assert((done & DROP(PINNED)) != 0);
           use_shard();
           timer_armed = timer_armed && !holds;
           pinned_ready = false
        :: else
        fi
     :: else
     fi;
     if
     :: !was_stuck ->
#ifndef WITHOUT_LETTING_GO
        timer_armed = timer_armed && !holds;
        let_go();
#endif
        stuck = true;
        atomic { (done & ALL_CALLS) == ALL_CALLS -> stuck = false; was_stuck = true }
     :: skip
     fi;

     /* event_loop::rest. Letting go also notes the timers, which is as good as firing them. */
     timer_armed = timer_armed && !holds;
     let_go();
     asleep = true;
     has_work = pinned_sent || (!away && (inbox != 0 || pinned_ready));
#ifndef WITHOUT_LOOK_BEFORE_SLEEP
     has_work = has_work || IS_BACK;
#endif
     if
     :: has_work -> has_work = false
     :: else ->
end:    atomic { doorbell -> doorbell = false }
     fi;
     asleep = false
  od
}

#ifndef WITHOUT_RESCUE
active proctype thief() {
  bool must_wake;
  byte taken;
end:
  do
  :: atomic { stuck && inbox != 0 && IS_OPEN -> set_held() }
     answer(taken);
     give_back(must_wake)
  od
}
#endif

active proctype in_the_end() {
  timeout -> assert(done == (sent | ALL_CALLS) && !timer_armed && !pinned_ready)
}
