-- One row each time something is raised, or a key is cleared.
CREATE TABLE wisp_private.signal (
	id uuid PRIMARY KEY,
	at timestamptz NOT NULL,
	is_raised boolean NOT NULL,
	partner text COLLATE "C" NOT NULL,
	key text COLLATE "C",
	type text,
	organization text COLLATE "C",
	site text COLLATE "C",
	severity text,
	kind text COLLATE "C",
	record_id text COLLATE "C",
	summary text
);
CREATE INDEX signal_key ON wisp_private.signal (key, partner, id) WHERE key IS NOT NULL;
CREATE INDEX signal_raised ON wisp_private.signal (key, partner, id)
	WHERE key IS NOT NULL AND is_raised;

CREATE FUNCTION wisp.signal(type text, organization text, summary text, partner text DEFAULT NULL,
		kind text DEFAULT NULL, id text DEFAULT NULL, severity text DEFAULT NULL,
		site text DEFAULT NULL, key text DEFAULT NULL) RETURNS uuid
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_signal';
COMMENT ON FUNCTION wisp.signal IS 'reports something that happened';

CREATE FUNCTION wisp.clear_signal(key text, partner text DEFAULT NULL) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_clear_signal';
COMMENT ON FUNCTION wisp.clear_signal IS 'reports that a signal is over; true if it was raised';

GRANT EXECUTE ON FUNCTION wisp.signal, wisp.clear_signal TO wisp_app, wisp_agent;

