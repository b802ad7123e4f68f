-- Where this data first lived. See installation.c.
CREATE TABLE wisp_private.origin (
	is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
	fingerprint text NOT NULL,
	timeline bigint NOT NULL
);

-- Hints that a subject may have something due. shared.h names the lanes.
CREATE TABLE wisp_private.queue (
	position bigint NOT NULL,
	due_at timestamptz,
	lane integer NOT NULL,
	attempts integer NOT NULL,
	deferrals integer NOT NULL,
	subject uuid NOT NULL,
	handler text COLLATE "C" NOT NULL,
	partner text COLLATE "C" NOT NULL
) WITH (vacuum_truncate = off);
CREATE INDEX queue_order ON wisp_private.queue (lane, position);
-- It has no key, and a publication of all tables would otherwise forbid deleting from it.
ALTER TABLE wisp_private.queue REPLICA IDENTITY FULL;

