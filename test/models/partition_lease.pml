/* One partition's lease: partition_lease.hpp.
 *
 * Three callers make two calls each, and each call is a read or a write. A call that has been
 * granted may run on any thread, so here its own caller runs it.
 *
 * Must hold: a write is alone in the partition, no call takes the lease past one that has lined up,
 * and every call runs.
 */

#define CALLERS 3
#define CALLS_EACH 2
#define OWN (1 << _pid)

bool writing, waiting;  /* the word */
byte reads;
/* These are sets, with a bit for each caller. */
byte arrivals, writes, granted, reading, lined_up;
byte readers_inside, writers_inside;

#define IS_FREE (!writing && reads == 0)
#define COUNT(set) (((set) & 1) + ((set) >> 1 & 1) + ((set) >> 2 & 1))

inline grant_next_write() {
  atomic { taken = writes & -writes; writes = writes ^ taken; granted = granted | taken; taken = 0 }
}

inline grant() {
  if
  :: writes != 0 ->
     writing = true;
     grant_next_write()
  :: else ->
     do
     ::
#ifdef WITHOUT_CLEARING_FIRST
        atomic { taken = arrivals; arrivals = 0 }
        atomic { writing = true; waiting = false }
#else
        atomic { writing = true; waiting = false }
        atomic { taken = arrivals; arrivals = 0 }
#endif
        atomic { writes = taken & ~reading; taken = taken & reading }
        if
        :: taken != 0 ->
#ifndef WITHOUT_FLAG_FOR_WRITES
           waiting = waiting || writes != 0;
#endif
           atomic { reads = COUNT(taken); writing = false }
           atomic { granted = granted | taken; taken = 0 }
           break
        :: taken == 0 && writes != 0 -> grant_next_write(); break
        :: else ->
           atomic { writing = false; must_grant = waiting }
#ifdef WITHOUT_ANOTHER_ROUND
           break
#else
           if :: must_grant :: else -> break fi
#endif
        fi
     od
  fi
}

active [CALLERS] proctype caller() {
  byte made, taken;
  bool is_read, got, must_grant;
  do
  :: made == CALLS_EACH -> break
  :: else ->
     atomic {
       made++;
       if :: is_read = true; reading = reading | OWN :: is_read = false; reading = reading & ~OWN fi;
#ifdef WITHOUT_READS_YIELDING
       got = (is_read -> !writing : IS_FREE && !waiting);
#else
       got = !waiting && (is_read -> !writing : IS_FREE);
#endif
       if
       :: got && is_read -> reads++
       :: got && !is_read -> writing = true
       :: else
       fi;
       assert(!got || (lined_up & (arrivals | writes)) == 0)
     }
     if
     :: got -> got = false
     :: else ->
#ifndef WITHOUT_PUSHING_FIRST
        arrivals = arrivals | OWN;
#endif
        atomic { must_grant = IS_FREE && !waiting; waiting = true; lined_up = lined_up | OWN }
#ifdef WITHOUT_PUSHING_FIRST
        arrivals = arrivals | OWN;
#endif
#ifndef WITHOUT_GRANT_ON_ARRIVAL
        if :: must_grant -> grant() :: else fi;
#endif
        atomic { (granted & OWN) != 0 -> granted = granted ^ OWN; lined_up = lined_up & ~OWN }
     fi;

     atomic {
       assert(writers_inside == 0 && (is_read || readers_inside == 0));
       if :: is_read -> readers_inside++ :: else -> writers_inside++ fi
     }
     atomic { if :: is_read -> readers_inside-- :: else -> writers_inside-- fi }

     /* release */
     if
     :: !is_read && writes != 0 -> grant_next_write()
     :: else ->
        atomic {
          if :: is_read -> reads-- :: else -> writing = false fi;
          must_grant = IS_FREE && waiting
        }
#ifndef WITHOUT_GRANT_ON_RELEASE
        if :: must_grant -> grant() :: else fi
#endif
     fi;
     must_grant = false
  od
}
