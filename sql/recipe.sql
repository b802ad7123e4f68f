-- Registering recipes: what is refused, and what the Library shows.
\i test/lib/estate.sql
\pset format unaligned
\pset tuples_only on
SET ROLE app_admin;

CREATE FUNCTION pg_temp.try(definition jsonb) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM wisp.register_recipe('tried', definition);
	PERFORM wisp.drop_recipe('tried');
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

-- A recipe with one input, whose second step is the given one.
CREATE FUNCTION pg_temp.step(fields jsonb) RETURNS text LANGUAGE sql
RETURN pg_temp.try(jsonb_build_object('inputs', '{"n": {"type": "integer"}}'::jsonb, 'steps',
	jsonb_build_array('{"name": "first", "tool": "list_ticket"}'::jsonb, '{"name": "second"}' || fields,
		'{"name": "third", "tool": "list_ticket"}'::jsonb)));

CREATE FUNCTION pg_temp.header(fields jsonb) RETURNS text LANGUAGE sql
RETURN pg_temp.try('{"steps": [{"name": "only", "check": "true"}]}' || fields);

-- The definition.
SELECT pg_temp.try(NULL);
SELECT pg_temp.try('[]');
SELECT pg_temp.try('{}');
SELECT pg_temp.header('{"step": []}');
SELECT pg_temp.header('{"description": 1}');
SELECT pg_temp.header('{"agent": "nobody"}');
SELECT pg_temp.header('{"deadline": "soon"}');
SELECT pg_temp.header('{"deadline": "-1 h"}');
SELECT pg_temp.header('{"deadline": true}');
SELECT pg_temp.header('{"agent": " Wisp ", "deadline": 90, "description": "Fine."}');

-- Inputs.
SELECT pg_temp.header('{"inputs": []}');
SELECT pg_temp.header('{"inputs": {"n": "integer"}}');
SELECT pg_temp.header('{"inputs": {"n": {"type": "int"}}}');
SELECT pg_temp.header('{"inputs": {"n": {"type": "integer", "optional": "yes"}}}');
SELECT pg_temp.header('{"inputs": {"n": {"type": "integer", "default": "many"}}}');

-- Steps.
SELECT pg_temp.header('{"steps": []}');
SELECT pg_temp.header('{"steps": ["look"]}');
SELECT pg_temp.header('{"steps": [{"check": "true"}]}');
SELECT pg_temp.step('{"name": "close it", "check": "true"}');
SELECT pg_temp.step('{"name": " first ", "check": "true"}');
SELECT pg_temp.step('{}');
SELECT pg_temp.step('{"tool": "list_ticket", "check": "true"}');
SELECT pg_temp.step('{"check": "true", "arguments": {}}');

-- Tool steps.
SELECT pg_temp.step('{"tool": "nothing"}');
SELECT pg_temp.step('{"tool": null}');
SELECT pg_temp.step('{"tool": "list_ticket", "arguments": []}');
SELECT pg_temp.step('{"tool": "list_ticket", "approval": "maybe"}');
SELECT pg_temp.step('{"tool": "list_ticket", "within": "1 min"}');
SELECT pg_temp.step('{"tool": "restart_service", "expect": "true", "within": "1 min"}');
SELECT pg_temp.step('{"tool": "get_ticket", "arguments": {"idd": 1}}');
SELECT pg_temp.step('{"tool": "get_ticket"}');
SELECT pg_temp.step('{"tool": "list_ticket", "arguments": {"query": {"$from": "$.inputs.n", "or": 1}}}');
SELECT pg_temp.step('{"tool": "list_ticket", "arguments": {"query": [1, {"$from": 1}]}}');
SELECT pg_temp.step('{"tool": " List_Ticket ", "expect": "exists($.steps.second.records[0])"}');

-- Paths that could never match.
SELECT pg_temp.step('{"check": "$.inputs.n =="}');
SELECT pg_temp.step('{"check": true}');
SELECT pg_temp.step('{"check": "$.n == 1"}');
SELECT pg_temp.step('{"check": "$n == 1"}');
SELECT pg_temp.step('{"check": "$.inputs.m == 1"}');
SELECT pg_temp.step('{"check": "true", "when": "exists($.steps.fourth)"}');
SELECT pg_temp.step('{"check": "exists($.steps.third)"}');
SELECT pg_temp.header('{"steps": [{"name": "a", "wait": {"for": 1}}, {"name": "b", "check": "exists($.steps.a)"}]}');
SELECT pg_temp.step('{"check": "$.steps.first.label == \"$.nowhere \\\" $5\""}');

-- Waits.
SELECT pg_temp.step('{"wait": "5 min"}');
SELECT pg_temp.step('{"wait": {}}');
SELECT pg_temp.step('{"wait": {"for": "5 min", "signal": "a"}}');
SELECT pg_temp.step('{"wait": {"for": "a while"}}');
SELECT pg_temp.step('{"wait": {"for": 0}}');
SELECT pg_temp.step('{"wait": {"for": "5 min", "timeout": "1 h"}}');
SELECT pg_temp.step('{"wait": {"signal": " "}}');
SELECT pg_temp.step('{"wait": {"cleared": ["a"]}}');
SELECT pg_temp.step('{"check": "true", "after": {"signal": "a", "time_out": "1 h"}}');

-- Retries.
SELECT pg_temp.step('{"check": "true", "retry": 1}');
SELECT pg_temp.step('{"check": "true", "retry": {"times": 1}}');
SELECT pg_temp.step('{"check": "true", "retry": {"from": "third", "times": 1}}');
SELECT pg_temp.step('{"check": "true", "retry": {"from": "first"}}');
SELECT pg_temp.step('{"check": "true", "retry": {"from": "first", "times": 1.5}}');
SELECT pg_temp.step('{"tool": "list_ticket", "retry": {"from": "second", "times": 1}}');

-- Reports and model steps.
SELECT pg_temp.step('{"report": {"summary": "Done."}}');
SELECT pg_temp.step('{"report": [{"outcome": "done"}]}');
SELECT pg_temp.step('{"report": [{"outcome": "great", "summary": "Done."}]}');
SELECT pg_temp.step('{"report": [{"summary": ["Saw ", {"$from": "$.steps.first"}]}]}');
SELECT pg_temp.step('{"report": [{"summary": {"$from": "$.**"}}]}');
SELECT pg_temp.step('{"model": "Say what happened."}');
SELECT pg_temp.step('{"model": {"agent": "operator"}}');
SELECT pg_temp.step('{"model": {"agent": "nobody", "prompt": "Say what happened."}}');

-- Limits: each is accepted, and one more is not.
SELECT pg_temp.try(jsonb_build_object('steps', (SELECT jsonb_agg(
	jsonb_build_object('name', 's' || n, 'check', 'true')) FROM generate_series(1, steps) n)))
FROM generate_series(200, 201) steps;
SELECT pg_temp.step(format('{"check": "true", "retry": {"from": "first", "times": %s}}', times)::jsonb)
FROM generate_series(100, 101) times;
SELECT pg_temp.header(jsonb_build_object('description', repeat('x', kib * 1024)))
FROM generate_series(255, 256) kib;
SELECT pg_temp.step(format('{"tool": "list_ticket", "arguments": {"query": %s%s}}',
	repeat('[', depth - 4), repeat(']', depth - 4))::jsonb)
FROM generate_series(64, 65) depth;

-- A refused definition leaves the one before it.
SELECT wisp.register_recipe(' Survey ', '{"description": "Look.", "steps": [
	{"name": "look", "tool": "list_ticket"}, {"name": "rest", "wait": {"for": "1 min"}}]}');
SELECT wisp.register_recipe('survey', '{"steps": []}');
SELECT wisp.register_recipe('a survey', '{"steps": [{"name": "only", "check": "true"}]}');

-- The Library says which steps change anything, and is for those who may read or start tasks.
SET ROLE app_server;
SELECT wisp.put_person(id => 'fay', partner => 'northwind', name => 'Fay',
	reach => '{"permissions": ["tickets:*"], "organizations": "all"}');
SELECT wisp.act_as('eve') \; SELECT name, changes_anything, step ->> 'name', step ->> 'tool',
	step -> 'changes_anything' FROM wisp.recipes, jsonb_array_elements(steps) WITH ORDINALITY s (step, n)
	ORDER BY name, n;
SELECT wisp.act_as('fay') \; SELECT count(*) FROM wisp.recipes;
SELECT count(*) FROM wisp.recipes;
SELECT wisp.register_recipe('survey', '{}');
SELECT wisp.drop_recipe('survey');

-- A recipe whose tools have gone leaves the Library, and cannot start.
SET ROLE app_admin;
SELECT wisp.drop_kind('device');
SET ROLE app_server;
SELECT wisp.act_as('ana', mfa_at => now()) \; SELECT name FROM wisp.recipes \;
	SELECT wisp.start_task('service_recovery', '{"device_id": "acme-web", "service": "nginx"}');

SET ROLE app_admin;
SELECT wisp.drop_recipe('SURVEY'), wisp.drop_recipe('survey');
SELECT wisp.drop_recipe('service_recovery');
