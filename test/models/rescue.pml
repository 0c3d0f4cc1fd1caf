/* A thief against the owner of a ring: rescue.cpp, uring_driver.cpp, timers.cpp, and the
 * cancellation in io_request.cpp.
 *
 * A mobile fiber starts one request, on a ring that defers its completions. The
 * owner then turns its loop, and may get stuck in another fiber until the first has finished. The
 * thief may rescue at any moment, since its judgement of who is stuck can be out of date. A poke's
 * handler can run between any two of the owner's steps. If the request has a deadline, its data may
 * never come.
 *
 * Must hold: the kernel never sees an entry that is half filled; the submission queue has one user
 * at a time; each completion and the timer are taken once; nothing refers to the fiber's frame
 * after it has left; and the fiber finishes, even behind a stuck owner.
 *
 * The fiber's state word is wake_claim.pml's subject, and is reduced to two flags here.
 */

mtype = { unfilled, request, cancellation }

#define BY_KERNEL 1
#define BY_CANCELLATION 2

/* The ring. Each queue gets at most the request and three cancellations. */
mtype submissions[4], deferred[4], completions[4];
byte sq_head, sq_tail, deferred_count, cq_head, cq_tail;
bool in_kernel;

/* The driver. */
bool in_section, poke_deferred, unsubmitted, cancellation_asked, completion_lock;
bool movable_waiter;
byte holds;
bool signal_pending, in_handler;
bool news;  /* since the last poke was answered: the thief repeats a poke only if it could help */
bool filling;  /* the owner's thread is in the middle of a change to the submission queue */

/* The wheel. */
bool has_deadline, timer_armed, timers_lock;

/* The fiber. */
bool waiting, woken, interrupted, finished;

#define needs_poke (deferred_count > 0 || unsubmitted || cancellation_asked)

inline defer(completion) {
  deferred[deferred_count] = completion;
  deferred_count++
}

/* io_uring_enter. The kernel may fail to find a request that it does have. */
inline submit() {
  atomic {
    do
    :: sq_head == sq_tail -> break
    :: else ->
       assert(submissions[sq_head] != unfilled && !finished);
       if
       :: submissions[sq_head] == request -> in_kernel = true
       :: else ->
          if
          :: in_kernel -> in_kernel = false; defer(request); defer(cancellation)
          :: in_kernel -> in_kernel = false; defer(cancellation); defer(request)
          :: !in_kernel || sq_head == 1 -> defer(cancellation)
          fi
       fi;
       sq_head++
    od;
    for (index : 0 .. deferred_count - 1) {
      completions[cq_tail] = deferred[index];
      deferred[index] = 0;
      cq_tail++
    }
    index = 0;
    deferred_count = 0
  }
  unsubmitted = false
}

inline add_entry(kind) {
#ifndef WITHOUT_PUBLISHING_UNSUBMITTED
  atomic { unsubmitted = true; news = true }
#endif
  atomic { assert(!filling); filling = true; submissions[sq_tail] = unfilled; sq_tail++ }
  atomic { submissions[sq_tail - 1] = kind; filling = false }
}

inline enter() {
  if
  :: atomic { cancellation_asked -> cancellation_asked = false } add_entry(cancellation)
  :: else
  fi;
  submit()
}

/* uring_driver::poked, once it has found that it is outside a section. */
inline answer_poke() {
  in_section = true;
  atomic { poke_deferred = false; news = false }
  if
#ifdef WITHOUT_CANCELLING_IN_HANDLER
  :: needs_poke -> submit()
#else
  :: needs_poke -> enter()
#endif
  :: else
  fi;
  in_section = false
}

inline leave_section() {
  in_section = false;
  if
  :: poke_deferred -> answer_poke()
  :: else
  fi
}

inline reap() {
  last = cq_tail;
  next = cq_head;
  do
  :: next == last -> break
  :: else ->
     atomic {
       hold = (completions[next] == request -> BY_KERNEL : BY_CANCELLATION);
       assert(!finished);
#ifdef WITHOUT_HOLD_FOR_CANCELLATION
       hold = hold & BY_KERNEL;
#endif
       assert((holds & hold) == hold);
       holds = holds - hold;
       hold = hold != 0 && holds == 0;
       next++
     }
     if
     :: hold -> movable_waiter = false; atomic { woken = true; hold = 0 }
     :: else
     fi
  od;
  atomic { cq_head = next; next = 0; last = 0 }
}

inline try_to_reap() {
#ifdef WITHOUT_COMPLETION_LOCK
  reap()
#else
  if
  :: atomic { !completion_lock -> completion_lock = true } reap(); completion_lock = false
  :: else
  fi
#endif
}

/* mobile_timers::fire_due. The deadline has passed whenever somebody looks. */
inline fire_due() {
  if
#ifdef WITHOUT_LOCK_IN_FIRE_DUE
  :: timer_armed ->
#else
  :: atomic { timer_armed && !timers_lock -> timers_lock = true }
#endif
     atomic { assert(timer_armed); timer_armed = false }
     atomic { assert(!finished); interrupted = true }
#ifndef WITHOUT_LOCK_IN_FIRE_DUE
     timers_lock = false
#endif
  :: else
  fi
}

active proctype owner() provided (!in_handler) {
  byte index, next, last, hold;

  if
  :: has_deadline = true
  :: skip
  fi;

  /* uring_driver::start, and the fiber's park. */
#ifndef WITHOUT_SECTION_IN_START
  in_section = true;
#endif
  add_entry(request);
#ifndef WITHOUT_COUNTING_MOVABLE_WAITERS
  movable_waiter = true;
#endif
  holds = BY_KERNEL;
  leave_section();
  atomic { timer_armed = has_deadline; waiting = true }

  do
  :: needs_poke ->
#ifndef WITHOUT_SECTION_IN_POLL
     in_section = true;
#endif
     enter();
     leave_section()
  :: cq_head != cq_tail -> try_to_reap()
  :: timer_armed -> fire_due()
  :: break
  od;
  finished  /* stuck */
}

active proctype handler() {
  byte index;
end:
  do
  :: atomic { signal_pending -> signal_pending = false; in_handler = true }
     if
#ifndef WITHOUT_HANDLER_RESPECTING_SECTIONS
     :: in_section -> poke_deferred = true
#endif
     :: else -> answer_poke()
     fi;
     in_handler = false
  od
}

/* A poke that another thief, or chaos, has sent for an earlier waiter. */
active proctype stray_poke() {
  if
  :: signal_pending = true
  :: skip
  fi
}

/* It looks only when that can change something, so that a hang shows as a state with no step. */
active proctype thief() {
  byte next, last, hold;
end:
  do
#ifndef WITHOUT_RESCUING_TIMERS
  :: timer_armed && !timers_lock -> fire_due()
#endif
#ifndef WITHOUT_RESCUING_COMPLETIONS
  :: movable_waiter && cq_head != cq_tail && !completion_lock -> try_to_reap()
#endif
#ifndef WITHOUT_POKE
  :: movable_waiter && needs_poke && news && !signal_pending -> signal_pending = true
#endif
  od
}

active proctype peer() {
  if
  :: waiting && has_deadline
  :: true ->
end: atomic { in_kernel -> in_kernel = false; defer(request); news = true }
  fi
}

/* On whichever core has taken it. */
active proctype fiber() {
  waiting && (woken || interrupted);
#ifdef WITHOUT_LOCK_IN_TIMER_CANCEL
  timer_armed = false;
#else
  atomic { !timers_lock -> timer_armed = false }
#endif
  do
  :: woken -> break
  :: atomic {  /* uring_driver::cancel, which is repeated every 10 ms */
       !woken && holds == BY_KERNEL && !cancellation_asked ->
#ifndef WITHOUT_HOLD_FOR_CANCELLATION
       holds = BY_KERNEL | BY_CANCELLATION
#endif
     }
     atomic { cancellation_asked = true; news = true }
#if defined(WITHOUT_REPEATING_THE_CANCEL) || defined(WITHOUT_HOLD_FOR_CANCELLATION)
     woken;
#endif
#ifdef WITHOUT_AWAITING_THE_COMPLETION
     break
#endif
  od;
  finished = true
}
