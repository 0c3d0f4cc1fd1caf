/* A core's ready fibers against two thieves: steal_queue.hpp, run_queue.hpp, and the overflow in
 * thief.cpp's `push`.
 *
 * The owner makes each fiber ready, in the LIFO slot or at the back, and runs some in between. Both
 * thieves take half the queue, and one also takes the slot. Fiber PINNED may use the slot, but not
 * be stolen from it. The queue is small enough to wrap around and to overflow.
 *
 * Must hold: each fiber is taken exactly once, and the pinned one by the owner.
 */

#define CAPACITY 2
#define FIBERS 4
#define PINNED 2
#define OWNER 0

byte head, tail;
byte slots[CAPACITY];
byte lifo;  /* 0 if empty. A fiber in it is tagged as stealable unless it is PINNED. */
bool pinned_queued;
bool taken[FIBERS + 1];
byte thieves_done;

#define tagged(fiber) (fiber != 0 && fiber != PINNED)

/* Running it, or moving it to a queue that is not part of this model. */
inline take(fiber) {
  atomic {
    assert(fiber != 0 && !taken[fiber] && (fiber != PINNED || _pid == OWNER));
    taken[fiber] = true;
    fiber = 0
  }
}

inline take_half() {
  do
  :: first = head;
     size = tail - first;
     if
     :: size == 0 -> break
     :: else
     fi;
     if
#ifndef WITHOUT_CHECK_FOR_STALE_HEAD
     :: size > CAPACITY
#endif
     :: else ->
        assert(size - size / 2 <= CAPACITY / 2);  /* the batch, which here holds one */
#ifndef WITHOUT_COPYING_FIRST
        item = slots[first % CAPACITY];
#endif
        if
#ifdef WITHOUT_SWAP_IN_TAKE_HALF
        :: head = first + 1;
#else
        :: atomic { head == first -> head++ }
#endif
#ifdef WITHOUT_COPYING_FIRST
           item = slots[first % CAPACITY];
#endif
           take(item);
           break
        :: else -> item = 0
        fi
     fi
  od;
  atomic { first = 0; size = 0 }
}

inline push_back(fiber) {
  if
  :: fiber == PINNED -> pinned_queued = true
  :: else ->
#ifndef WITHOUT_CHECK_FOR_FULL_QUEUE
     do
     :: tail - head == CAPACITY -> take_half()
     :: else -> break
     od;
#endif
#ifdef WITHOUT_STORING_BEFORE_TAIL
     tail++;
     slots[(tail - 1) % CAPACITY] = fiber
#else
     slots[tail % CAPACITY] = fiber;
     tail++
#endif
  fi
}

inline pop_back_queues() {
  if
  :: pinned_queued -> pinned_queued = false; item = PINNED; take(item)
  :: first = head;
     do
     :: first == tail -> break
     :: else ->
        item = slots[first % CAPACITY];
        if
#ifdef WITHOUT_SWAP_IN_POP
        :: head = first + 1; take(item); break
#else
        :: atomic { head == first -> head++ } take(item); break
#endif
        :: else -> atomic { first = head; item = 0 }
        fi
     od;
     first = 0
  fi
}

inline take_slot() {
  latest = lifo;
  if
#ifndef WITHOUT_EXCHANGE_IN_TAKE_SLOT
  :: tagged(latest) -> atomic { latest = lifo; lifo = 0 }
#endif
  :: latest == 0
  :: else -> lifo = 0
  fi
}

inline pop() {
  take_slot();
  if
  :: latest != 0 -> take(latest)
  :: latest != 0 -> push_back(latest); latest = 0; pop_back_queues()  /* the streak is over */
  :: else -> pop_back_queues()
  fi
}

active proctype owner() {
  byte next = 1, latest, first, size, item;
  do
  :: next <= FIBERS -> push_back(next); next++
  :: next <= FIBERS ->  /* push_next */
     take_slot();
     lifo = next;
#ifndef WITHOUT_REQUEUING_THE_DISPLACED
     if
     :: latest != 0 -> push_back(latest)
     :: else
     fi;
#endif
     atomic { latest = 0; next++ }
  :: lifo != 0 || head != tail || pinned_queued -> pop()
  :: else -> break
  od;

  thieves_done == 2;
  atomic {
    for (next : 1 .. FIBERS) { assert(taken[next]) }
  }
}

active proctype thief() {
  byte first, size, item;
  take_half();
  thieves_done++
}

active proctype rescuer() {
  byte first, size, item;
  if
  :: take_half()
  :: item = lifo;  /* steal_slot */
     if
#if defined(WITHOUT_TAG_CHECK)
     :: atomic { item != 0 && lifo == item -> lifo = 0 } take(item)
#elif defined(WITHOUT_SWAP_IN_STEAL_SLOT)
     :: tagged(item) -> lifo = 0; take(item)
#else
     :: atomic { tagged(item) && lifo == item -> lifo = 0 } take(item)
#endif
     :: else -> item = 0
     fi
  fi;
  thieves_done++
}
