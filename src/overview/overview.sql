CREATE FUNCTION wisp.wait_for(id uuid, timeout interval DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_wait_for';
COMMENT ON FUNCTION wisp.wait_for IS 'waits until a task or action ends or needs a person';

CREATE FUNCTION wisp.status() RETURNS TABLE (name text, ok boolean, detail text)
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_status';
COMMENT ON FUNCTION wisp.status IS 'the health of pg_wisp in this database';

CREATE FUNCTION wisp.activate() RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_activate';
COMMENT ON FUNCTION wisp.activate IS 'lets a held copy act; true if it was held';

GRANT EXECUTE ON FUNCTION wisp.wait_for TO wisp_app;
GRANT EXECUTE ON FUNCTION wisp.status TO wisp_monitor, wisp_admin;
GRANT EXECUTE ON FUNCTION wisp.activate TO wisp_admin;

