/*
 * What a coordinator does with each lane of the queue. Each call makes its own transactions.
 */
#ifndef WISP_LANES_H
#define WISP_LANES_H

#include "base/clock.h"

extern void lanes_init(void);

/* Each of these returns whether it may have more to do at once. */
extern bool lanes_fire_timers(void);
extern bool lanes_run_shared(void);
extern bool lanes_run_alone(void);

/* For the lead: has helpers run what must run alone, or runs it if there are none. */
extern bool lanes_delegate_alone(void);

/* Moves on the work that was left running by a dead worker, or was waiting for a switch. */
extern void lanes_recover_running(void);
extern void lanes_release_held(void);

extern bool lanes_alone_has_rung(void);
extern Span lanes_until_next_timer(void);

#endif
