CREATE TABLE wisp_private.tool (
	name text COLLATE "C",
	shipped boolean DEFAULT false,
	description text NOT NULL,
	tier integer NOT NULL,
	permission text NOT NULL,
	approval text NOT NULL DEFAULT 'four_eyes',
	parameters jsonb NOT NULL,
	targets jsonb NOT NULL,
	protected_arguments jsonb NOT NULL DEFAULT '{}',
	handler text,
	precondition text,
	escalate_when text,
	search_path text,
	rate_limit integer,
	rate_window bigint, -- microseconds, like the two that follow
	timeout bigint,
	approval_ttl bigint,
	idempotent boolean NOT NULL DEFAULT false,
	PRIMARY KEY (name, shipped)
);

-- Registered tools, those that each kind brings, and shipped ones whose kinds are registered.
CREATE VIEW wisp_private.tools AS
	SELECT DISTINCT ON (name) name, description, tier, permission, approval, parameters, targets,
		protected_arguments, kind, handler, precondition, escalate_when, search_path, rate_limit,
		rate_window, coalesce(timeout, 60 * 1000000) AS timeout,
		coalesce(approval_ttl, 24 * 3600 * 1000000::bigint) AS approval_ttl,
		idempotent OR tier = 1 AS idempotent
	FROM (
		SELECT *, NULL AS kind FROM wisp_private.tool
		WHERE NOT shipped OR NOT EXISTS (
			SELECT FROM jsonb_each_text(targets) WHERE value NOT IN (SELECT name
				FROM wisp_private.kind))
		UNION ALL
		SELECT verb || '_' || name, true, format(description, name), 1, permission, 'four_eyes',
			parameters::jsonb, format(targets, name)::jsonb, '{}', NULL, NULL, NULL, NULL, NULL,
				NULL,
			NULL, NULL, true, name
		FROM wisp_private.kind, (VALUES
			('get', 'Read one %s by its id.', '{"id": "%s"}',
				'{"type": "object", "additionalProperties": false, "required": ["id"],
				  "properties": {"id": {"type": "string"}}}'),
			('list', 'List %s records, in order of id.', '{}',
				'{"type": "object", "additionalProperties": false, "properties": {
				  "query": {"type": "string", "description": "Text that the label contains."},
				  "status": {"type": "string"},
				  "organization": {"type": "string", "description": "The id of an organization."},
				  "max_count": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 50}}}')
		) verbs (verb, description, targets, parameters)
	) candidates
	ORDER BY name, shipped;

-- No row if the function is gone: to_regprocedure() can raise an error when a type went with it.
-- The settings keep a default from being printed differently in each session.
CREATE FUNCTION wisp_private.routine(signature text) RETURNS TABLE (id oid, source text)
	LANGUAGE sql STABLE STRICT
	SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
	SET DateStyle = 'ISO, MDY' SET IntervalStyle = postgres SET TimeZone = 'UTC'
	SET extra_float_digits = 1 SET bytea_output = hex SET standard_conforming_strings = on
	AS $$
		SELECT oid, pg_get_functiondef(oid) FROM pg_proc
		WHERE proname = (parse_ident(signature, false))[2]::name AND prokind = 'f'
			AND (pg_identify_object(tableoid, oid, 0)).identity = signature
	$$;

CREATE VIEW wisp.tools WITH (security_barrier) AS
	SELECT name AS id, name, description, tier, permission,
		CASE WHEN tier = 3 OR escalate_when IS NOT NULL THEN approval END AS approval,
		parameters, targets, protected_arguments, handler IS NULL AND kind IS NULL AS is_command,
		rate_limit, rate_window * interval '1 microsecond' AS rate_window,
		timeout * interval '1 microsecond' AS timeout,
		approval_ttl * interval '1 microsecond' AS approval_ttl, idempotent
	FROM wisp_private.viewer() v, wisp_private.tools
	WHERE wisp_private.allows_somewhere(v.reach, permission);
COMMENT ON VIEW wisp.tools IS 'the tools that the acting person has the permission for';

-- An empty partner or organization stands for all of them.
CREATE TABLE wisp_private.protected (
	kind text COLLATE "C",
	name text COLLATE "C",
	partner text COLLATE "C",
	organization text COLLATE "C",
	PRIMARY KEY (kind, name, partner, organization)
);

CREATE TABLE wisp_private.counted_call (
	number bigint,
	leaves_at timestamptz NOT NULL,
	partner text COLLATE "C",
	person text COLLATE "C",
	tool text COLLATE "C",
	PRIMARY KEY (partner, person, tool, number)
);
CREATE INDEX counted_call_age ON wisp_private.counted_call (leaves_at);

CREATE FUNCTION wisp.register_tool(name text, description text, tier integer, permission text,
		targets jsonb, approval text DEFAULT NULL, handler text DEFAULT NULL,
		parameters jsonb DEFAULT NULL, precondition text DEFAULT NULL,
		escalate_when text DEFAULT NULL, protected_arguments jsonb DEFAULT NULL,
		preview boolean DEFAULT false, rate_limit integer DEFAULT NULL,
		rate_window interval DEFAULT NULL, timeout interval DEFAULT NULL,
		approval_ttl interval DEFAULT NULL, idempotent boolean DEFAULT false) RETURNS text
	LANGUAGE c AS 'MODULE_PATHNAME', 'wisp_register_tool';
COMMENT ON FUNCTION wisp.register_tool IS
	'makes a function, or a command, something that Wisp may do';

CREATE FUNCTION wisp.drop_tool(name text) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_drop_tool';
COMMENT ON FUNCTION wisp.drop_tool IS 'drops a tool, and ends its waiting calls';

CREATE FUNCTION wisp.protect(kind text, name text, partner text DEFAULT NULL,
		organization text DEFAULT NULL) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_protect';
COMMENT ON FUNCTION wisp.protect IS 'forbids pointing any tool at a named resource';

CREATE FUNCTION wisp.unprotect(kind text, name text, partner text DEFAULT NULL,
		organization text DEFAULT NULL) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_unprotect';
COMMENT ON FUNCTION wisp.unprotect IS 'undoes protect';

GRANT SELECT ON wisp.tools TO wisp_app;
GRANT EXECUTE ON FUNCTION wisp.register_tool, wisp.drop_tool, wisp.protect, wisp.unprotect
	TO wisp_admin;

