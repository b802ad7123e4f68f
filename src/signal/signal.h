/*
 * What the application reports, raised and cleared.
 */
#ifndef WISP_SIGNAL_H
#define WISP_SIGNAL_H

#include "authority/authority.h"

/* How a key stands. One that is out of reach looks like one that was never raised. */
typedef struct SignalState
{
	TimestampTz raised_at; /* the last time, if ever */
	bool is_cleared;       /* since then */
} SignalState;

extern void signal_init(void);

extern SignalState signal_state(const Authority *authority, const char *key,
								const char *permission);

/* Called by a worker, soon after a key has been raised or cleared. */
extern void signal_on_change(void (*function)(const char *partner, const char *key));

#endif
