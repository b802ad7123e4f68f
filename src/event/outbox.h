/*
 * Events on their way to the log.
 */
#ifndef WISP_OUTBOX_H
#define WISP_OUTBOX_H

#include "nodes/pg_list.h"

#include "base/id.h"

#define MAX_EVENT_FACTS 4

typedef struct EventFact
{
	const char *name;
	const char *value; /* left out if NULL */
} EventFact;

typedef struct Event
{
	const char *noun; /* the type is noun_verb */
	const char *verb;
	const char *partner;
	Id subject;
	List *recipients; /* people's ids */

	/* The event's data. Anyone may hear the state and phase, so they hold no tenant's text. */
	const char *state;
	const char *phase;
	EventFact facts[MAX_EVENT_FACTS];

	bool tells_subject_channel;
	bool tells_executors;
} Event;

/* The caller holds the subject's row lock until it commits, which keeps its events in order. */
extern void event_emit(const Event *event);

#endif
