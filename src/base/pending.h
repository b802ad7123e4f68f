/*
 * Lists that last one transaction and unwind with its savepoints.
 */
#ifndef WISP_PENDING_H
#define WISP_PENDING_H

#include "nodes/pg_list.h"

typedef struct Pending
{
	/* Optional. May write. Also runs before PREPARE TRANSACTION. */
	void (*before_commit)(List *items);
	/* Optional. Runs once the commit is visible, and must not fail. */
	void (*after_commit)(List *items);

	List *items;
	List *subtransactions;
} Pending;

extern void pending_init(void);

/* The item must live in TopTransactionContext. */
extern void pending_add(Pending *pending, void *item);

/* The newest item, or NULL. */
static inline void *
pending_last(const Pending *pending)
{
	return pending->items != NIL ? llast(pending->items) : NULL;
}

#endif
