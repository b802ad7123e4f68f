-- Both tables hold packets: one partner's events from one transaction, each as the JSON text of
-- [type, subject, recipients, data].
CREATE TABLE wisp_private.outbox (
	transaction xid8 NOT NULL,
	position bigint NOT NULL,
	at timestamptz NOT NULL,
	partner text COLLATE "C" NOT NULL,
	events text[] NOT NULL,
	notices text[] NOT NULL
) WITH (vacuum_truncate = off, toast_tuple_target = 8160);
CREATE INDEX outbox_transaction ON wisp_private.outbox (transaction);
ALTER TABLE wisp_private.outbox REPLICA IDENTITY FULL;

-- Orders packets that are published together. It is not a cursor: commits do not follow it.
CREATE SEQUENCE wisp_private.outbox_order;

CREATE TABLE wisp_private.event_log (
	last bigint PRIMARY KEY, -- the number of the packet's last event; numbers have no gaps
	epoch bigint NOT NULL,
	at timestamptz NOT NULL,
	partner text COLLATE "C" NOT NULL,
	events text[] NOT NULL
) WITH (toast_tuple_target = 8160);

CREATE FUNCTION wisp.events_after(cursor text DEFAULT NULL, max_count integer DEFAULT NULL)
	RETURNS TABLE (cursor text, type text, subject_id uuid, partner text, recipients text[],
		at timestamptz, data jsonb)
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_events_after';
COMMENT ON FUNCTION wisp.events_after IS 'the events after a cursor, oldest first';
GRANT EXECUTE ON FUNCTION wisp.events_after TO wisp_listener;

