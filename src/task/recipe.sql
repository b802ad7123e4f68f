-- A shipped version stays in this script for good, since a restored task may be running it.
CREATE TABLE wisp_private.recipe_version (
	version text COLLATE "C" PRIMARY KEY,
	shipped boolean NOT NULL DEFAULT false,
	definition jsonb NOT NULL
);

CREATE TABLE wisp_private.recipe (
	name text COLLATE "C",
	shipped boolean DEFAULT false,
	version text COLLATE "C" NOT NULL,
	PRIMARY KEY (name, shipped)
);

CREATE VIEW wisp.recipes WITH (security_barrier) AS
	SELECT r.name AS id, r.name, definition ->> 'description' AS description, r.version,
		coalesce(definition -> 'inputs', '{}') AS inputs, s.steps, s.changes_anything, definition
	FROM wisp_private.viewer() v,
		(SELECT DISTINCT ON (name) * FROM wisp_private.recipe ORDER BY name, shipped) r
		JOIN wisp_private.recipe_version USING (version),
		LATERAL (
			SELECT jsonb_agg(jsonb_strip_nulls(jsonb_build_object('name', step -> 'name',
					'description', step -> 'description', 'tool', t.name,
					'changes_anything', (t.tier > 1) IS TRUE)) ORDER BY n),
				bool_or(t.tier > 1) IS TRUE, bool_and(t.name IS NOT NULL OR NOT step ? 'tool')
			FROM jsonb_array_elements(definition -> 'steps') WITH ORDINALITY AS listed (step, n)
			LEFT JOIN wisp_private.tools t ON t.name = lower(btrim(step ->> 'tool') COLLATE "C")
		) s (steps, changes_anything, has_tools)
	WHERE s.has_tools AND (wisp_private.allows_somewhere(v.reach, 'ai_agents:read')
		OR wisp_private.allows_somewhere(v.reach, 'ai_agents:write'));
COMMENT ON VIEW wisp.recipes IS 'the Library: the recipes whose tools are all there';

CREATE FUNCTION wisp.register_recipe(name text, definition jsonb) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_register_recipe';
COMMENT ON FUNCTION wisp.register_recipe IS
	'adds a recipe to the Library, or replaces it for new tasks';

CREATE FUNCTION wisp.drop_recipe(name text) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_drop_recipe';
COMMENT ON FUNCTION wisp.drop_recipe IS 'drops a recipe, and cancels its tasks';

GRANT SELECT ON wisp.recipes TO wisp_app;
GRANT EXECUTE ON FUNCTION wisp.register_recipe, wisp.drop_recipe TO wisp_admin;

