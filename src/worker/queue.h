/*
 * The queue of due work.
 *
 * An entry is only a hint to look at its subject, whose own row says what is to be done. So
 * entries are never updated or withdrawn by the application, and one too many does no harm.
 */
#ifndef WISP_QUEUE_H
#define WISP_QUEUE_H

#include "nodes/pg_list.h"
#include "storage/itemptr.h"

#include "base/value.h"
#include "worker/shared.h"

typedef struct Work Work;

/* What a coordinator does with one kind of subject. */
typedef struct WorkHandler
{
	const char *name; /* stored */

	/*
	 * Reads, decides, and runs foreign code, holding no lock that the application could wait on.
	 * Its result goes to store(). If it is left out, store() is given the list of work.
	 */
	void *(*decide)(List *work);

	/* Locks and writes, once every handler of the batch has decided. */
	void (*store)(void *decisions);

	/* Optional. The work is about to run alone; this commits first. */
	void (*begin)(const Work *work);

	/* Optional. Running alone has failed too often, and will not be tried again. */
	void (*abandon)(const Work *work, const char *reason);
} WorkHandler;

struct Work
{
	const WorkHandler *handler;
	Id subject;
	const char *partner;
	Lane lane;
	int64 position; /* 0 to be given the partner's next turn */
	int attempts;
	int deferrals;
	TimestampTz due_at; /* if it was a timer */
	ItemPointerData location;
};

/* Handlers registered later store first, which is the lock order. */
extern void queue_register(const WorkHandler *handler);
extern List *queue_handlers(void);

/* Entries are written, and workers woken, when the transaction commits. */
extern void queue_add(const WorkHandler *handler, const char *partner, Id subject, Lane lane);
extern void queue_add_at(const WorkHandler *handler, const char *partner, Id subject,
						 TimestampTz due);
extern void queue_put(const Work *work);

/* Puts back work that somebody else is in the way of, for a little longer each time. */
extern void queue_defer(const Work *work);

/* The subjects of a list of work, as a uuid[]. */
extern Value queue_subjects(const List *work);

extern Work *queue_work_for(const List *work, Id subject);

/* Whether the transaction that is committing wakes the lead for a batch. */
extern bool queue_wakes_lead(void);

/*
 * Removes and returns, in order, up to so many entries between two positions, leaving those that
 * another worker has, and those of the listed partners.
 */
extern List *queue_take(Lane lane, int64 from, int64 to, int limit, const List *except_partners,
						bool except_retries);

/* Removes an entry that came back when its transaction failed. False if somebody else has it. */
extern bool queue_take_again(const Work *work);

/* The lane's lowest position from this one on, or NO_POSITION. */
extern int64 queue_first_position(Lane lane, int64 from);

#endif
