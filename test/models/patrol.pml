/* The patrol's alarm against cores that get work and run out of it: patrol.hpp and patrol.cpp.
 *
 * Each core begins two turns. After each it goes idle, goes on, or is stuck for good. Time is
 * reduced to what a core sees in `due_`: that it is clear, near or far. The alarm may ring at any
 * moment while it is set, even while `due_` is far.
 *
 * Must hold: once the cores have stopped, the alarm is set if one is stuck. If none is, at most two
 * more rounds are made.
 */

#define CORES 2
#define TURNS 2
#define ANY_BUSY (busy[0] || busy[1])

mtype = { clear, near, far };

bool busy[CORES];
mtype due = clear;
bool alarm_is_set;
byte stopped;

inline put_off(seen) {
  atomic {
    if
    :: due == seen -> due = far; moved = true
    :: else
    fi
  }
  if
  :: moved -> alarm_is_set = true; moved = false
  :: else
  fi
}

active [CORES] proctype core() {
  byte turns;
  mtype seen;
  bool moved;
  do
  :: turns == TURNS -> break
  :: else ->
     turns++;
#ifdef WITHOUT_PUBLISHING_FIRST
     seen = due;
     busy[_pid] = true;
#else
     busy[_pid] = true;
     seen = due;
#endif
     if
     :: seen != far -> put_off(seen)
     :: else
     fi;
     if
     :: busy[_pid] = false
     :: skip
     :: break
     fi
  od;
  stopped++
}

active proctype time() {
end:
  do
  :: atomic { due == far && stopped < CORES -> due = near }
  od
}

active proctype patrol() {
  byte rounds_when_idle;
  bool moved;
  do
  :: atomic { stopped == CORES && (ANY_BUSY || !alarm_is_set) -> assert(alarm_is_set == ANY_BUSY) }
     break
  :: atomic {
       alarm_is_set -> alarm_is_set = false;
       rounds_when_idle = rounds_when_idle + (stopped == CORES && !ANY_BUSY)
     }
     assert(rounds_when_idle <= 2);
     if
#ifdef WITHOUT_ENDING_WHEN_IDLE
     :: false ->
#else
     :: !ANY_BUSY ->
#endif
#ifndef WITHOUT_CLEARING
        due = clear;
#endif
#ifndef WITHOUT_SECOND_LOOK
        if
        :: ANY_BUSY -> put_off(clear)
        :: else
        fi
#endif
     :: else ->
        due = far;
        alarm_is_set = true
     fi
  od
}
