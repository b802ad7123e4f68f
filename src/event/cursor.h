/*
 * A place in the event log.
 */
#ifndef WISP_CURSOR_H
#define WISP_CURSOR_H

/*
 * Each publisher process stamps what it logs with an epoch of its own. So where a failover or a
 * restore has given a number to a second event, an old cursor does not match it.
 */
typedef struct Cursor
{
	int64 number;
	int64 epoch;
} Cursor;

extern char *cursor_print(Cursor cursor);

#endif
