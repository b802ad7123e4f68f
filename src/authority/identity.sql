CREATE FUNCTION wisp.act_as(person text, partner text DEFAULT NULL, organization text DEFAULT NULL,
		mfa_at timestamptz DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_act_as';
COMMENT ON FUNCTION wisp.act_as IS 'says who is signed in, until the transaction ends';

CREATE FUNCTION wisp.current_person() RETURNS text
	LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'wisp_current_person';
COMMENT ON FUNCTION wisp.current_person IS 'who is signed in, or who a tool is running for';

CREATE FUNCTION wisp.current_partner() RETURNS text
	LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'wisp_current_partner';
COMMENT ON FUNCTION wisp.current_partner IS 'the partner of the current person';

CREATE FUNCTION wisp.availability() RETURNS jsonb
	STABLE PARALLEL RESTRICTED
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_availability';
COMMENT ON FUNCTION wisp.availability IS 'which gate, if any, locks Wisp for the acting person';

-- Views filter by this rather than by policies, which a superuser or a BYPASSRLS role would skip.
CREATE FUNCTION wisp_private.viewer()
	RETURNS TABLE (person text, within text, reach wisp.reach, is_admin boolean,
		access_epoch bigint, grant_id uuid)
	STABLE PARALLEL RESTRICTED ROWS 1
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_viewer';

CREATE FUNCTION wisp_private.allows_somewhere(reach wisp.reach, permission text) RETURNS boolean
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'wisp_allows_somewhere';

CREATE FUNCTION wisp_private.allows_throughout(reach wisp.reach, permission text, other wisp.reach)
	RETURNS boolean
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'wisp_allows_throughout';

GRANT EXECUTE ON FUNCTION wisp.act_as, wisp.availability, wisp_private.viewer, wisp_private.now,
	wisp_private.allows_somewhere, wisp_private.allows_throughout TO wisp_app;

