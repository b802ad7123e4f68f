/*
 * Lists that last one transaction and unwind with its savepoints.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/pending.h"
#include "base/sql.h"

static List *in_use;

void
pending_add(Pending *pending, void *item)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	in_use = list_append_unique_ptr(in_use, pending);
	pending->items = lappend(pending->items, item);
	pending->subtransactions =
		lappend_int(pending->subtransactions, (int) GetCurrentSubTransactionId());
	MemoryContextSwitchTo(caller);
}

static void
before_commit(void)
{
	for (int i = 0; i < list_length(in_use); i++)
	{
		Pending *pending = list_nth(in_use, i);

		/* The transaction may have gone on to drop the extension. */
		if (pending->before_commit == NULL || pending->items == NIL ||
			!OidIsValid(sql_private_relation("queue")))
			continue;
		PushActiveSnapshot(GetTransactionSnapshot());
		pending->before_commit(pending->items);
		PopActiveSnapshot();
	}
}

static void
on_transaction(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
	{
		before_commit();
		return;
	}
	for (int i = 0; i < list_length(in_use); i++)
	{
		Pending *pending = list_nth(in_use, i);

		if (event == XACT_EVENT_COMMIT && pending->after_commit != NULL && pending->items != NIL)
			pending->after_commit(pending->items);
		pending->items = NIL;
		pending->subtransactions = NIL;
	}
	in_use = NIL;
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId ended, SubTransactionId parent,
				  void *argument)
{
	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;

	/* Ids only grow, so whatever was added inside this one has an id at least as high. */
	for (int i = 0; i < list_length(in_use); i++)
	{
		Pending *pending = list_nth(in_use, i);
		int kept = list_length(pending->items);

		while (kept > 0 &&
			   (SubTransactionId) list_nth_int(pending->subtransactions, kept - 1) >= ended)
			kept--;
		pending->items = list_truncate(pending->items, kept);
		pending->subtransactions = list_truncate(pending->subtransactions, kept);
	}
}

void
pending_init(void)
{
	RegisterXactCallback(on_transaction, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
}
