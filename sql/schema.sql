-- Checking and converting a tool's arguments against its JSON Schema.
\i test/lib/estate.sql
\pset format unaligned
\pset tuples_only on
CREATE ROLE app_tester IN ROLE app_admin, app_server;
SET ROLE app_tester;

-- Calls a command whose one argument, x, has this schema. Gives what the gate made of the value.
CREATE FUNCTION app.fit(schema jsonb, value jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	action uuid;
BEGIN
	PERFORM wisp.register_tool('fit', 'A test.', 2, 'tickets:write', '{}',
		parameters => jsonb_build_object('properties', jsonb_build_object('x', schema)));
	PERFORM wisp.act_as('ana');
	action := wisp.call_tool('fit', CASE WHEN value IS NULL THEN '{}' ELSE jsonb_build_object('x', value) END);
	RETURN (SELECT coalesce(reason, (arguments->'x')::text, 'absent') FROM wisp.actions WHERE id = action);
EXCEPTION WHEN invalid_parameter_value THEN
	RETURN SQLERRM;
END $$;

CREATE FUNCTION app.fit_each(schema jsonb, examples jsonb) RETURNS SETOF text LANGUAGE sql
	AS $$ SELECT value::text || ' -> ' || app.fit(schema, value) FROM jsonb_array_elements(examples) $$;

-- Types, and the conversions that lose nothing.
SELECT app.fit_each('{"type": "integer"}', '[5, 5.0, " 5 ", "1e2", 5.5, "5.5", "0x1F", "NaN", "1e9999", true, null]');
SELECT app.fit_each('{"type": "number"}', '[1.50, "-.5", "", "Infinity"]');
SELECT app.fit_each('{"type": "string"}', '["a", 42, true, []]');
SELECT app.fit_each('{"type": "boolean"}', '[false, "TRUE", "yes", 1]');
SELECT app.fit_each('{"type": ["integer", "string", "null"]}', '[1, "1", 1.5, null, {}]');
SELECT app.fit_each('false', '[1]');

-- Choices.
SELECT app.fit_each('{"enum": ["Low", "High"]}', '["Low", " high ", "medium"]');
SELECT app.fit_each('{"enum": ["a", "A"]}', '["A", " a"]');
SELECT app.fit_each('{"enum": [1, 2]}', '["2", 3]');
SELECT app.fit_each('{"const": {"a": 1}}', '[{"a": 1.0}, {"a": 2}]');

-- Bounds. A length is in characters.
SELECT app.fit_each('{"minimum": 1, "maximum": 3}', '[0, 1, 3, 4]');
SELECT app.fit_each('{"exclusiveMinimum": 1, "exclusiveMaximum": 3}', '[1, 2, 3]');
SELECT app.fit_each('{"type": "string", "minLength": 2, "maxLength": 3}', '["é", "ééé", "abcd", 1234]');
SELECT app.fit_each('{"pattern": "^\\d+$"}', '["12", "1a", "12\n"]');

-- Arrays and objects. A problem names its path.
SELECT app.fit_each('{"items": {"type": "integer"}, "minItems": 1, "maxItems": 2, "uniqueItems": true}',
	'[[1, "2"], [], [1, 2, 3], [1, "1"], [1, "b"]]');
SELECT app.fit_each('{"required": ["id"], "additionalProperties": false,
		"properties": {"id": {"type": "integer"}, "tags": {"items": {"type": "string"}, "default": []}}}',
	'[{"id": "1"}, {"id": 1, "tags": [2]}, {}, {"id": null}, {"di": 1}, {"id": 1, "tags": [{}]}]');
SELECT app.fit_each('{"additionalProperties": {"type": "integer"}}', '[{"a": "1"}, {"a": "b"}]');

-- Defaults.
SELECT app.fit('{"type": "integer", "default": "3"}', NULL), app.fit('{"type": "integer", "default": 3}', 'null'),
	app.fit('{"type": "integer", "default": null}', NULL);

-- Combinations. A form that fits as it is wins over one that would convert.
SELECT app.fit_each('{"anyOf": [{"type": "integer"}, {"type": "string", "maxLength": 2}]}', '["12", "123", "abc"]');
SELECT app.fit_each('{"oneOf": [{"maximum": 5}, {"minimum": 3}]}', '[1, 4]');
SELECT app.fit_each('{"allOf": [{"type": "integer"}, {"type": "string"}]}', '[1]');
SELECT app.fit_each('{"if": {"properties": {"do": {"const": "click"}}}, "then": {"required": ["at"]},
		"else": {"required": ["text"]}}', '[{"do": "click", "at": 1}, {"do": "click"}, {"do": "type"}]');

-- A schema that would not be enforced is refused.
SELECT app.fit(value, '1') FROM jsonb_array_elements('[
	1, {"type": "int"}, {"type": []}, {"enum": []}, {"minimum": "1"}, {"maxLength": -1}, {"pattern": "("},
	{"uniqueItems": 1}, {"items": []}, {"properties": []}, {"required": "a"}, {"anyOf": []}, {"then": {}},
	{"$ref": "#/a"}, {"multipleOf": 2}, {"type": "integer", "default": "a"},
	{"required": ["a"], "additionalProperties": false}]');
SELECT app.fit('{"title": "X", "description": "An x.", "format": "date", "examples": [1]}', '1');

-- At the top, an argument that the schema does not name is refused.
BEGIN;
SELECT wisp.act_as('ana');
SELECT detail FROM wisp.explain_call('fit', '{"y": 1}') WHERE NOT ok;
ROLLBACK;
