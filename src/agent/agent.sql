CREATE TABLE wisp_private.agent (
	name text COLLATE "C",
	shipped boolean DEFAULT false,
	mode text NOT NULL,
	tools text[] NOT NULL, -- {*} for all that the person may call
	model text,
	instructions text,
	PRIMARY KEY (name, shipped)
);
INSERT INTO wisp_private.agent (name, shipped, mode, tools) VALUES
	('wisp', true, 'act', '{*}'),
	('operator', true, 'act', '{*}');

CREATE FUNCTION wisp.put_agent(name text, instructions text DEFAULT NULL, model text DEFAULT NULL,
		tools text[] DEFAULT NULL, mode text DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_put_agent';
COMMENT ON FUNCTION wisp.put_agent IS 'adds or changes an agent';

CREATE FUNCTION wisp.drop_agent(name text) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_drop_agent';
COMMENT ON FUNCTION wisp.drop_agent IS 'drops an agent, and ends its waiting calls';

GRANT EXECUTE ON FUNCTION wisp.put_agent, wisp.drop_agent TO wisp_admin;

