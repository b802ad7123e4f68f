/*
 * Events on their way to the log.
 *
 * A transaction's events are written as it commits, many to a row, since a row and its index
 * entry cost far more than an event's bytes.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "commands/sequence.h"
#include "utils/json.h"
#include "utils/memutils.h"
#include "utils/xid8.h"

#include "base/clock.h"
#include "base/pending.h"
#include "base/sql.h"
#include "base/writer.h"
#include "event/outbox.h"
#include "worker/process.h"
#include "worker/queue.h"

/* A row of about this size still fits in a page. */
#define PACKET_BYTES 7000

/* One partner's events, in one row. */
typedef struct Packet
{
	const char *partner;
	List *events;
	List *notices;
	size_t bytes;
} Packet;

typedef struct PrintedEvent
{
	char *partner;
	char *json;   /* [type, subject, recipients, data] */
	char *notice; /* a channel, a space and a payload; or NULL */
	bool tells_executors;
} PrintedEvent;

static void write_events(List *events);
static void wake_publisher(List *events);

static Pending unwritten = {write_events, wake_publisher};

static void
append_json(StringInfo text, const char *prefix, const char *value)
{
	appendStringInfoString(text, prefix);
	if (value == NULL)
		appendStringInfoString(text, "null");
	else
		escape_json(text, value);
}

void
event_emit(const Event *event)
{
	static StringInfoData text;
	const char *subject = id_print(event->subject);
	PrintedEvent *printed = MemoryContextAllocZero(TopTransactionContext, sizeof(PrintedEvent));
	ListCell *cell;
	int data_start;

	if (text.data == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		initStringInfo(&text);
		MemoryContextSwitchTo(caller);
	}
	resetStringInfo(&text);
	appendStringInfo(&text, "[\"%s_%s\",\"%s\",[", event->noun, event->verb, subject);
	foreach (cell, event->recipients)
		append_json(&text, foreach_current_index(cell) > 0 ? "," : "", lfirst(cell));
	appendStringInfoString(&text, "],");

	data_start = text.len;
	append_json(&text, "{\"state\": ", event->state);
	if (event->tells_subject_channel || event->phase != NULL)
		append_json(&text, ", \"phase\": ", event->phase);
	if (event->tells_subject_channel)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

		printed->notice = psprintf("%s %s}", subject, text.data + data_start);
		MemoryContextSwitchTo(caller);
	}
	for (const EventFact *fact = event->facts; fact < event->facts + MAX_EVENT_FACTS; fact++)
	{
		if (fact->value == NULL)
			continue;
		appendStringInfo(&text, ",\"%s\"", fact->name);
		append_json(&text, ":", fact->value);
	}
	appendStringInfoString(&text, "}]");

	printed->partner = MemoryContextStrdup(TopTransactionContext, event->partner);
	printed->json = MemoryContextStrdup(TopTransactionContext, text.data);
	printed->tells_executors = event->tells_executors;
	pending_add(&unwritten, printed);
}

static void
write_packet(Writer *writer, const Packet *packet)
{
	Value transaction = {XID8OID, false, FullTransactionIdGetDatum(GetTopFullTransactionId())};

	writer_insert(writer, transaction,
				  value_bigint(nextval_internal(sql_private_relation("outbox_order"), false)),
				  value_time(clock_now()), value_text(packet->partner), value_texts(packet->events),
				  value_texts(packet->notices));
}

static void
write_events(List *events)
{
	static RowShape shape = {"outbox", "transaction, position, at, partner, events, notices"};
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "pg_wisp outbox", ALLOCSET_DEFAULT_SIZES);
	Writer *writer = writer_open(&shape);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Packet packet = {0};
	ListCell *cell;

	foreach (cell, events)
	{
		PrintedEvent *event = lfirst(cell);

		if (packet.partner != NULL &&
			(packet.bytes > PACKET_BYTES || strcmp(packet.partner, event->partner) != 0))
		{
			write_packet(writer, &packet);
			MemoryContextReset(memory);
			packet = (Packet){0};
		}
		packet.partner = event->partner;
		packet.events = lappend(packet.events, event->json);
		packet.bytes += strlen(event->json) + 2 * VARHDRSZ;
		if (event->notice != NULL)
		{
			packet.notices = lappend(packet.notices, event->notice);
			packet.bytes += strlen(event->notice) + 2 * VARHDRSZ;
		}
		if (event->tells_executors)
			packet.notices = lappend(packet.notices, "wisp_commands ");
	}
	write_packet(writer, &packet);
	MemoryContextSwitchTo(caller);
	writer_close(writer);
	MemoryContextDelete(memory);
}

static void
wake_publisher(List *events)
{
	Database *database = shared_database();

	if (database == NULL)
	{
		shared_request_workers();
		return;
	}
	pg_atomic_exchange_u32(&database->has_events, 1);

	/* The lead wakes it after each batch, and until then it would only compete for a core. */
	if (my_worker != NULL || !queue_wakes_lead())
		shared_wake_publisher();
}
