-- Random reaches against a naive model: the list of every (permission, organization, site) that
-- the entries allow, in a small universe. Nothing ever names "other", which stands for the rest.
-- Only mismatches and coverage are printed, because random() differs between versions.
\pset format unaligned
SET jit = off;
DO $$ BEGIN PERFORM setseed(0.25); END $$;

CREATE TEMP TABLE universe AS
SELECT (row_number() OVER ())::int AS point, resource, verb, organization, site
FROM unnest('{a,a-b,other}'::text[]) resource, unnest('{x,xy,other}'::text[]) verb,
	unnest('{1,10,2,3,all,other}'::text[]) organization, unnest('{s,t,u,other}'::text[]) site;

CREATE FUNCTION pg_temp.some_of(choices text[], chance float8) RETURNS jsonb LANGUAGE sql AS $$
	SELECT coalesce(jsonb_agg(choice ORDER BY random()), '[]')
	FROM (SELECT unnest(choices) AS choice OFFSET 0) listed WHERE random() < chance
$$;

CREATE FUNCTION pg_temp.random_entries() RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	entries jsonb := '[]';
	organizations jsonb;
	id text;
BEGIN
	FOR n IN 1 .. floor(random() * 6)::int LOOP
		IF random() < 0.15 THEN
			organizations := '"all"';
		ELSIF random() < 0.25 THEN
			organizations := pg_temp.some_of('{1,10,2,3,all,1}', 0.4);
		ELSE
			organizations := '{}';
			FOREACH id IN ARRAY '{1,10,2,3,all}'::text[] LOOP
				CONTINUE WHEN random() < 0.5;
				organizations := organizations || jsonb_build_object(id,
					CASE WHEN random() < 0.3 THEN '"all"' ELSE pg_temp.some_of('{s,t,u}', 0.5) END);
			END LOOP;
		END IF;
		entries := entries || jsonb_build_object('organizations', organizations,
			'permissions', pg_temp.some_of('{*,a:*,a:x,a:xy,a-b:*,a-b:x,a-b:xy,a:x}', 0.25));
	END LOOP;
	RETURN entries;
END $$;

-- One bit for each point of the universe.
CREATE FUNCTION pg_temp.model(entries jsonb) RETURNS varbit LANGUAGE sql AS $$
	SELECT string_agg(EXISTS (
		SELECT FROM jsonb_to_recordset(entries) entry(permissions jsonb, organizations jsonb)
		WHERE permissions ?| ARRAY['*', resource || ':*', resource || ':' || verb]
			AND CASE jsonb_typeof(organizations)
				WHEN 'string' THEN true
				WHEN 'array' THEN organizations ? organization
				ELSE organizations -> organization = '"all"' OR organizations -> organization ? site
			END)::int::text, '' ORDER BY point)::varbit
	FROM universe
$$;

CREATE TEMP TABLE samples AS
SELECT id, entries, entries::wisp.reach AS reach, pg_temp.model(entries) AS model
FROM (SELECT id, pg_temp.random_entries() AS entries FROM generate_series(1, 400) id OFFSET 0) drawn;

SELECT count(*) FILTER (WHERE pg_temp.model(reach::jsonb) <> model) AS meaning,
	count(*) FILTER (WHERE reach::text::wisp.reach <> reach) AS text,
	count(*) FILTER (WHERE reach::jsonb::wisp.reach <> reach) AS jsonb,
	bool_or(bit_count(model) = 0) AS saw_empty,
	bool_or(bit_count(~model) = 0) AS saw_everything,
	bool_or(jsonb_array_length(reach::jsonb) > 3) AS saw_many_entries
FROM samples;

-- Every pair, for the comparisons.
SELECT count(*) FILTER (WHERE (a.reach @> b.reach) <> (a.model & b.model = b.model)) AS contains,
	count(*) FILTER (WHERE (a.reach <@ b.reach) <> (a.model & b.model = a.model)) AS contained,
	count(*) FILTER (WHERE (a.reach = b.reach) <> (a.model = b.model)) AS equal,
	count(*) FILTER (WHERE (a.reach <> b.reach) <> (a.model <> b.model)) AS not_equal,
	bool_or(a.model = b.model AND a.entries <> b.entries AND bit_count(a.model) > 0) AS saw_respelling,
	bool_or(a.reach @> b.reach AND a.reach <> b.reach AND bit_count(b.model) > 0 AND bit_count(~a.model) > 0) AS saw_subset
FROM samples a, samples b;

-- Some pairs, for the operations. Reading a result back checks that its form is canonical.
CREATE TEMP TABLE results AS
SELECT operation, result, expected, a.model AS a, b.model AS b
FROM samples a JOIN samples b ON b.id - a.id BETWEEN 1 AND 3,
	LATERAL (VALUES ('&', a.reach & b.reach, a.model & b.model),
		('|', a.reach | b.reach, a.model | b.model)) outcome(operation, result, expected);

SELECT operation, count(*) FILTER (WHERE pg_temp.model(result::jsonb) <> expected) AS meaning,
	count(*) FILTER (WHERE result::text::wisp.reach <> result) AS form,
	count(*) FILTER (WHERE expected NOT IN (a, b) AND bit_count(expected) > 0) > 100 AS saw_new_sets
FROM results GROUP BY operation ORDER BY operation COLLATE "C";

-- One form for each set, whichever way it was reached.
SELECT count(*) - count(DISTINCT expected) AS extra_forms
FROM (SELECT expected::text, result FROM results UNION SELECT model::text, reach FROM samples) forms;

SELECT count(*) FILTER (WHERE a.reach | b.reach <> (a.entries || b.entries)::wisp.reach) AS concatenation,
	count(*) FILTER (WHERE a.reach & b.reach <> b.reach & a.reach) AS commutation,
	count(*) FILTER (WHERE a.reach & (b.reach | c.reach) <> (a.reach & b.reach) | (a.reach & c.reach)) AS distribution
FROM samples a JOIN samples b ON b.id - a.id BETWEEN 1 AND 30 JOIN samples c ON c.id = 401 - b.id;
