/*
 * One transaction of a coordinator: many pieces of quick work, or one that runs alone.
 */
#ifndef WISP_BATCH_H
#define WISP_BATCH_H

#include "base/clock.h"
#include "worker/queue.h"

/* Foreign code in a shared batch is stopped after this long, and run again alone. */
#define BATCH_TIME_LIMIT MILLISECONDS(50)

/* Hands the work to its handlers. Returns how much of it was put back. */
extern int batch_run(List *work, bool alone);

/* Called between deciding and storing, to check what the decisions rested on. */
extern void batch_on_recheck(void (*function)(void));

/* False also outside a coordinator. */
extern bool batch_is_shared(void);

/* Whether to start on this work. If not, it has been put back in its place. */
extern bool batch_admit(Work *work);

/* Whether work that was admitted may run more foreign code. */
extern bool batch_has_room(void);

/* No more foreign code runs in this batch. */
extern void batch_close(void);

/* Whether code of this name has lately been quick enough to share a batch. */
extern bool batch_is_quick(const char *name, const char *partner);
extern void batch_note_pace(const char *name, const char *partner, Span took);

/* How long a coordinator waits for a lock: briefly, or in this transaction for longer. */
extern void batch_init(void);
extern void batch_be_patient(void);

#endif
