-- The type wisp.reach: its text, its operators, and what it refuses.
\pset format unaligned
\pset tuples_only on
CREATE ROLE regress_reach_user;
GRANT USAGE ON SCHEMA wisp TO regress_reach_user;
SET ROLE regress_reach_user;

CREATE FUNCTION pg_temp.entry(permissions text, organizations text) RETURNS wisp.reach
LANGUAGE sql RETURN jsonb_build_object(
	'permissions', string_to_array(permissions, ' '), 'organizations', organizations::jsonb);

CREATE FUNCTION pg_temp.refusal(input text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM input::wisp.reach;
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

-- One entry, or an array of them.
SELECT '{"permissions": ["*"], "organizations": "all"}'::wisp.reach;
SELECT '[{"permissions": ["devices:read"], "organizations": "all"},
	{"permissions": ["devices:execute"], "organizations": {"42": "all", "57": ["berlin"]}}]'::wisp.reach;

-- What a driver makes of an array gets a hint, and other faults do not.
SELECT ARRAY['{"permissions": ["*"], "organizations": "all"}']::text::wisp.reach;
SELECT '{}'::text::wisp.reach;
SELECT '{"permissions": ["*"],}'::text::wisp.reach;

-- Empty lists grant nothing.
SELECT '[]'::wisp.reach, pg_temp.entry('', '"all"'), pg_temp.entry('*', '[]'),
	pg_temp.entry('*', '{}'), pg_temp.entry('*', '{"42": []}');

-- Spellings. Inside an array, "all" is only an id.
SELECT pg_temp.entry('Devices:READ devices:read', '" ALL "');
SELECT '{"permissions": [" a:b\t"], "organizations": [42, "42", " 42 ", 42.0, 9007199254740993]}'::wisp.reach;
SELECT pg_temp.entry('a:b', '["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "Acme", "acme"]');
SELECT pg_temp.entry('a:b', '{"1": ["x", 7, "x"], " 1": ["y"], "2": ["x"], "2 ": "All"}');
SELECT pg_temp.entry('a:b', '["all"]'), pg_temp.entry('a:b', '["all"]') @> pg_temp.entry('a:b', '[1]');
SELECT pg_temp.entry('a:b', '{"1": ["all"]}') @> pg_temp.entry('a:b', '{"1": ["x"]}');
SELECT r, r::text::wisp.reach = r FROM pg_temp.entry('a.b/c:d-e_f', '{"a\"b": ["c\\d"]}') r;

-- The text groups permissions, and leaves out what a wider pattern gives.
SELECT pg_temp.entry('b:x', '[1]') | pg_temp.entry('a:x', '[1]');
SELECT pg_temp.entry('* a:* a:x', '[1]');
SELECT pg_temp.entry('*', '[1]') | pg_temp.entry('a:*', '[1, 2]') | pg_temp.entry('a:x', '[2, 3]');
SELECT pg_temp.entry('a:*', '{"1": ["x"]}') | pg_temp.entry('a:x', '{"1": ["x", "y"]}');

-- No list amounts to a wildcard, to all organizations or to a whole one.
SELECT pg_temp.entry('a:*', '[1]') @> pg_temp.entry('a:x', '{"1": ["x"]}');
SELECT pg_temp.entry('a:x a:y', '[1]') @> pg_temp.entry('a:*', '[1]'),
	pg_temp.entry('a:*', '[1]') @> pg_temp.entry('*', '[1]'),
	pg_temp.entry('a:*', '[1]') @> pg_temp.entry('ab:x', '[1]'),
	pg_temp.entry('a:x', '[1, 2]') @> pg_temp.entry('a:x', '"all"'),
	pg_temp.entry('a:x', '{"1": ["x", "y"]}') @> pg_temp.entry('a:x', '[1]');

-- Operators need no search_path, and are in the schema too.
SELECT a & b, a | b, a @> b, a <@ b, a = b, a <> b
FROM pg_temp.entry('a:*', '{"1": "all", "2": ["x"]}') a, pg_temp.entry('a:x b:x', '{"1": ["y"], "2": ["y"]}') b;
SELECT a OPERATOR(wisp.&) b = b, a OPERATOR(wisp.|) b = a, a OPERATOR(wisp.@>) b,
	a OPERATOR(wisp.<@) b, a OPERATOR(wisp.=) b, a OPERATOR(wisp.<>) b
FROM pg_temp.entry('*', '"all"') a, pg_temp.entry('a:x', '[1]') b;
SELECT (NULL::wisp.reach @> '[]') IS NULL, (pg_temp.entry('*', '"all"') & NULL) IS NULL;
SELECT count(*) FROM (SELECT pg_temp.entry('a:x', '[1, 2]') UNION SELECT pg_temp.entry('A:X', '[2, 1]')) same;

-- Casts, which leave jsonb's own operators alone.
CREATE TEMP TABLE stored (reach wisp.reach, json jsonb);
INSERT INTO stored VALUES ('{"permissions": ["a:x"], "organizations": [1]}'::jsonb, pg_temp.entry('a:x', '[1]'));
SELECT reach, json, reach = json, reach @> json FROM stored;
SELECT '{"a": 1}'::jsonb @> '{}', '{"a": 1}'::jsonb = '{"a": 1}';

-- The binary form is a version byte and the text.
SELECT wisp.reach_send('[]');

-- Malformed input.
SELECT pg_temp.refusal(input) FROM unnest(ARRAY[
	'', 'all', '"all"', 'null', '7', '[null]', '[[]]', '{}',
	'{"permissions": ["*"]}',
	'{"organizations": "all"}',
	'{"permissions": ["*"], "organizations": "all", "sites": ["x"]}',
	'[{"permissions": [], "organizations": []}, {"permissions": [], "organizations": [[]]}]']) input;
SELECT pg_temp.refusal(format('{"permissions": %s, "organizations": "all"}', input)) FROM unnest(ARRAY[
	'null', '"*"', '"all"', '{}', '[null]', '["a:b", 7]', '[""]', '["all"]', '["a"]', '["a:"]', '[":b"]',
	'["a:b:c"]', '["*:b"]', '["*:*"]', '["a*:b"]', '["a:b*"]', '["a: b"]', '["**"]',
	format('["a:%s"]', repeat('b', 127))]) input;
SELECT pg_temp.refusal(format('{"permissions": ["*"], "organizations": %s}', input)) FROM unnest(ARRAY[
	'null', '""', '"*"', '"42"', '42', 'true', '[null]', '[true]', '[1, {}]', '[" "]', '{"": "all"}',
	'{"42": null}', '{"42": "berlin"}', '{"42": true}', '{"42": {}}', '{"42": [null]}', '{"42": ["x", ""]}',
	format('["%s"]', repeat('x', 257)), format('{"%s": "all"}', repeat('x', 257)), '[1e300]']) input;

-- 100,000 organizations, however they are spread over permissions and entries.
CREATE FUNCTION pg_temp.ids(first int, last int) RETURNS text LANGUAGE sql
	RETURN (SELECT jsonb_agg(id)::text FROM generate_series(first, last) id);
CREATE FUNCTION pg_temp.permissions(count int) RETURNS text LANGUAGE sql
	RETURN (SELECT string_agg('r' || n || ':x', ' ') FROM generate_series(1, count) n);
CREATE TEMP TABLE large AS SELECT pg_temp.entry(pg_temp.permissions(1000), pg_temp.ids(1, 100000)) AS reach;

SELECT reach::text::wisp.reach = reach, jsonb_array_length(reach::jsonb),
	reach @> pg_temp.entry('r1000:x', '{"100000": ["x"]}'), reach @> pg_temp.entry('r1:x', '[0]'),
	reach & pg_temp.entry('*', pg_temp.ids(50001, 150000))
		= pg_temp.entry(pg_temp.permissions(1000), pg_temp.ids(50001, 100000))
FROM large;
SELECT jsonb_agg(jsonb_build_object('permissions', ARRAY['a:x', 'b:x'], 'organizations', ARRAY[id]))
	= pg_temp.entry('a:x b:x', pg_temp.ids(1, 100000))
FROM generate_series(1, 100000) id;
SELECT pg_temp.entry('a:x', pg_temp.ids(1, 100000)) | pg_temp.entry('b:x', pg_temp.ids(2, 100000)) <> '[]';

\set VERBOSITY terse
SELECT pg_temp.refusal(format('{"permissions": ["*"], "organizations": %s}', pg_temp.ids(0, 100000)));
SELECT reach | pg_temp.entry('r1:x', '[0]') FROM large;
SELECT pg_temp.entry('a:x', pg_temp.ids(1, 100000)) | pg_temp.entry('b:x', '[0]');

-- The other limits.
SELECT pg_temp.entry(pg_temp.permissions(1001), '"all"');
SELECT reach | pg_temp.entry('one:more', '[1]') FROM large;
SELECT pg_temp.refusal((jsonb_agg(jsonb_build_object('permissions', ARRAY['r' || n || ':x'], 'organizations', ARRAY[-n]))
	|| pg_temp.entry('*', pg_temp.ids(1, 90000))::jsonb)::text)
FROM generate_series(1, 100) n;

RESET ROLE;
DROP OWNED BY regress_reach_user;
DROP ROLE regress_reach_user;
