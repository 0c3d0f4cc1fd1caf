/* A core that goes to sleep against those who send to it: mailbox.hpp and event_loop.cpp.
 *
 * Two senders push two items each. A thief looks into the driver now and then, and takes a pending
 * ring with whatever else it finds there. There is no timer, so only a ring ends a sleep.
 *
 * Must hold: every item arrives, and no sleep is woken more than once.
 */

#define SENDERS 2
#define ITEMS_EACH 2

byte inbox;
bool asleep;
bool doorbell;  /* a ring that is pending in the driver */
bool completion_lock;
byte sleeps, rings;

active [SENDERS] proctype sender() {
  byte sent;
  bool mine;
  do
  :: sent == ITEMS_EACH -> break
  :: else ->
     sent++;
#ifndef WITHOUT_PUSHING_FIRST
     inbox++;
#endif
     if
     :: asleep ->
#ifdef WITHOUT_EXCHANGE
        mine = true;
        asleep = false;
#else
        atomic { mine = asleep; asleep = false }
#endif
        if
        :: mine -> atomic { doorbell = true; rings++; assert(rings <= sleeps); mine = false }
        :: else
        fi
     :: else
     fi;
#ifdef WITHOUT_PUSHING_FIRST
     inbox++
#endif
  od
}

active proctype core() {
  byte received;
  bool empty_inbox;
  do
  :: atomic { received = received + inbox; inbox = 0 }
     if
     :: received == SENDERS * ITEMS_EACH -> break
     :: else
     fi;

     /* driver::poll */
     if
     :: atomic { !completion_lock -> doorbell = false }
     :: skip
     fi;

     /* event_loop::sleep */
#if !defined(WITHOUT_LOCK_WHILE_ASLEEP) && !defined(WITHOUT_LOCKING_FIRST)
     atomic { !completion_lock -> completion_lock = true }
#endif
#ifdef WITHOUT_ANNOUNCING_FIRST
     empty_inbox = inbox == 0;
#endif
     atomic { asleep = true; sleeps++ }
#if defined(WITHOUT_SECOND_LOOK)
     empty_inbox = true;
#elif !defined(WITHOUT_ANNOUNCING_FIRST)
     empty_inbox = inbox == 0;
#endif
#ifdef WITHOUT_LOCKING_FIRST
     atomic { !completion_lock -> completion_lock = true }
#endif
     if
     :: empty_inbox ->
#ifdef WITHOUT_RING_STAYING_PENDING
        doorbell = false;
#endif
        atomic { doorbell -> doorbell = false }
     :: else
     fi;
     asleep = false;
#ifndef WITHOUT_LOCK_WHILE_ASLEEP
     completion_lock = false
#endif
  od
}

active proctype thief() {
  do
  :: atomic { !completion_lock -> completion_lock = true }
     doorbell = false;
     completion_lock = false
  :: break
  od
}
