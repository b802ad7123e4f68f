/*
 * How a database's coordinators divide the work.
 */
#ifndef WISP_POOL_H
#define WISP_POOL_H

#include "nodes/pg_list.h"

/* Wakes an idle helper, or has one started. False if no helper runs and none can. */
extern bool pool_call_for_help(void);

/* The same, for a backlog of quick work: only while there is a core for another coordinator. */
extern void pool_call_for_backlog(void);

extern void pool_set_idle(bool is_idle);

/* Ends this helper, unless it has just been called. */
extern void pool_leave(void);

/* Says whose work this coordinator runs alone; NULL when it is done. */
extern void pool_set_serving(const char *partner, bool is_retry);

/*
 * Retries start one at a time, so that a crash is charged to the work that caused it. Each has only
 * a head start, so that a slow one does not hold up the rest.
 */
extern bool pool_is_retrying(void);

/* The last free helper is kept for a partner that has none. */
extern List *pool_partners_to_pass_over(void);

/* Whether the coordinator in this place is running something alone. */
extern bool pool_is_serving(int place);

#endif
