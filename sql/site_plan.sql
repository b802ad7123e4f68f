-- A plan that was fitted to one person's sites never serves another. PL/pgSQL keeps its plans.
\i test/lib/estate.sql
\i test/lib/calls.sql

CREATE TABLE app.desks (id text PRIMARY KEY, org text, site varchar(20));
INSERT INTO app.desks SELECT concat(org, '-', site), org, site
FROM unnest('{acme, globex}'::text[]) org, unnest('{north, south, NULL}'::text[]) site;
SELECT wisp.register_kind('desk', 'app.desks', 'id', 'id', 'desks:read', 'org', site_column => 'site',
	enable_row_security => true);
CREATE FUNCTION app.desks() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	RETURN (SELECT string_agg(id, ' ' ORDER BY id) FROM app.desks);
END
$$;
SELECT wisp.register_tool('desks', 'List desks.', 1, 'desks:read', '{}', handler => 'app.desks');

CREATE TABLE rounds (organizations jsonb, seen text);
DO $$
DECLARE
	organizations jsonb;
	seen text;
BEGIN
	FOREACH organizations IN ARRAY ARRAY[
		'{"acme": ["north"], "globex": ["north"]}',
		'{"acme": ["south"], "globex": ["south"]}',
		'{"acme": ["north", "south"], "globex": ["north", "south"]}',
		'{"acme": ["north"], "globex": ["south"]}',
		'{"acme": ["south"], "globex": ["north"]}',
		'{"acme": ["north"], "globex": "all"}',
		'{"acme": ["north"]}',
		'"all"'
	] LOOP
		PERFORM wisp.put_person('sam', 'northwind', 'Sam',
			jsonb_build_object('permissions', '["desks:read"]'::jsonb, 'organizations', organizations));
		CALL run('sam', 'desks', '{}', outcome => seen);
		INSERT INTO rounds VALUES (organizations, seen);
	END LOOP;
END
$$;
TABLE rounds;
