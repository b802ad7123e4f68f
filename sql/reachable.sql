-- Row security against reach, on random reaches: a tool sees and changes exactly the rows that the
-- reach contains. Only mismatches and coverage are printed, because random() differs between versions.
\i test/lib/estate.sql
\i test/lib/calls.sql
SET jit = off;
DO $$ BEGIN PERFORM setseed(0.5); END $$;

-- Organizations 1 to 4 are the partner's, 5 is another's, and 6 is nobody's.
SELECT count(wisp.put_organization(n::text, CASE n WHEN 5 THEN 'contoso' ELSE 'northwind' END, 'Any'))
FROM generate_series(1, 5) n;
CREATE TABLE app.things (id int PRIMARY KEY, org bigint, site text, touched int);
INSERT INTO app.things SELECT n, nullif(floor(random() * 7), 0), (ARRAY['s', 't', 'u', NULL])[1 + floor(random() * 4)]
FROM generate_series(1, 120) n;
CREATE TABLE app.parts AS SELECT id, id AS thing FROM app.things;
SELECT wisp.register_kind('thing', 'app.things', 'id', 'id', 'things:read', 'org', site_column => 'site',
	enable_row_security => true);
SELECT wisp.register_kind('part', 'app.parts', 'id', 'id', 'parts:read', parent_kind => 'thing',
	parent_column => 'thing', enable_row_security => true);
GRANT UPDATE (touched) ON app.things TO wisp_agent;
CREATE FUNCTION app.survey(round int) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
	UPDATE app.things SET touched = round;
	RETURN jsonb_build_array(ARRAY(SELECT id FROM app.things ORDER BY id), ARRAY(SELECT id FROM app.parts ORDER BY id));
END
$$;
SELECT wisp.register_tool('survey', 'Survey.', 2, 'things:write', '{}', handler => 'app.survey');

CREATE FUNCTION some_of(choices text[]) RETURNS jsonb LANGUAGE sql AS $$
	SELECT coalesce(jsonb_agg(choice), '[]') FROM (SELECT unnest(choices) AS choice OFFSET 0) c WHERE random() < 0.45
$$;

-- The first entry lets every call past the gate, and matches no row.
CREATE FUNCTION random_reach() RETURNS wisp.reach LANGUAGE sql AS $$
	SELECT ('[{"permissions": ["*"], "organizations": {"1": ["empty"]}}]' || jsonb_agg(jsonb_build_object(
		'permissions', some_of('{things:read, things:write, things:*, parts:read, parts:*, other:read}'),
		'organizations', CASE WHEN random() < 0.15 THEN '"all"' ELSE (
			SELECT coalesce(jsonb_object_agg(org, CASE WHEN random() < 0.4 THEN '"all"' ELSE some_of('{s, t, u}') END), '{}')
			FROM jsonb_array_elements_text(some_of('{1, 2, 3, 4, 5, 6}')) org WHERE entry > 0) END)))::wisp.reach
	FROM generate_series(1, 3) entry
$$;

CREATE FUNCTION expected(reach wisp.reach, VARIADIC permissions text[]) RETURNS int[] LANGUAGE sql AS $$
	SELECT ARRAY(SELECT id FROM app.things WHERE CASE WHEN org <= 4 THEN reach @> jsonb_build_object(
		'permissions', permissions, 'organizations',
		jsonb_build_object(org, CASE WHEN site IS NULL THEN '"all"' ELSE jsonb_build_array(site) END))::wisp.reach
	END ORDER BY id)
$$;

-- Every second round is under a grant that was made with other access.
CREATE TABLE rounds (round int, reach wisp.reach, seen jsonb, changed int[]);
DO $$
DECLARE
	snapshot wisp.reach;
	access wisp.reach;
	grant_id uuid;
	seen text;
BEGIN
	FOR round IN 1 .. 100 LOOP
		access := random_reach();
		snapshot := CASE round % 2 WHEN 0 THEN random_reach() ELSE access END;
		PERFORM wisp.put_person('p' || round, 'northwind', 'Any', snapshot);
		PERFORM wisp.act_as('p' || round, mfa_at => wisp.now());
		grant_id := CASE round % 2 WHEN 0 THEN wisp.create_grant() END;
		PERFORM wisp.put_person('p' || round, 'northwind', reach => access);
		CALL run('p' || round, 'survey', jsonb_build_object('round', round), grant_id => grant_id, outcome => seen);
		INSERT INTO rounds
		VALUES (round, snapshot & access, seen::jsonb, ARRAY(SELECT id FROM app.things WHERE touched = round ORDER BY id));
	END LOOP;
END
$$;

SELECT * FROM rounds
WHERE (seen -> 0, seen -> 1, changed) IS DISTINCT FROM (to_jsonb(expected(reach, 'things:read')),
	to_jsonb(expected(reach, 'things:read', 'parts:read')), expected(reach, 'things:write'));

SELECT count(*), count(DISTINCT seen -> 0) > 25, count(*) FILTER (WHERE seen -> 0 <> seen -> 1) > 10,
	count(*) FILTER (WHERE seen -> 0 <> to_jsonb(changed)) > 10 FROM rounds;

-- A partner may have more organizations than one reach can name. One that is dropped stays out.
INSERT INTO wisp_private.organization SELECT 'northwind', 'many' || n, 'Any', false FROM generate_series(1, 100001) n;
CALL run('ana', 'list_ticket', path => :ids);
CALL run('cleo', 'list_ticket', path => :ids);
DELETE FROM wisp_private.organization WHERE id LIKE 'many%';
SELECT wisp.drop_organization('acme');
CALL run('ana', 'list_ticket', path => :ids);
CALL run('cleo', 'list_ticket', path => :ids);
