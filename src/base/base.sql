\echo Use "CREATE EXTENSION pg_wisp" to load this file. \quit

-- The interface is in "wisp". Nobody but the owner can name anything in "wisp_private".
-- Columns that hold ids or names say COLLATE "C", so that no index depends on the system's locales.
CREATE SCHEMA wisp;
CREATE SCHEMA wisp_private;
COMMENT ON SCHEMA wisp IS 'the interface of pg_wisp';
COMMENT ON SCHEMA wisp_private IS 'the storage of pg_wisp';

CREATE FUNCTION wisp.now() RETURNS timestamptz
	LANGUAGE c VOLATILE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wisp_now';
COMMENT ON FUNCTION wisp.now IS 'the clock that every rule reads';

-- The same clock, for views: a volatile function would keep conditions from reaching indexes.
CREATE FUNCTION wisp_private.now() RETURNS timestamptz
	LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wisp_now';

CREATE FUNCTION wisp_private.prepare_database() RETURNS boolean
	LANGUAGE c AS 'MODULE_PATHNAME', 'wisp_prepare_database';
SELECT wisp_private.prepare_database();
DROP FUNCTION wisp_private.prepare_database();

