-- The estate, with tools whose effects can be counted. Run it as estate.sql is run.
--
--   note(label)     adds a row to app.effects, whose "number" gives the order of completion
--   ask(label)      the same, once its person has approved
--   stall(label)    the same, once app.released has a row
--   send(label)     a command, for an executor
--
--   recipe notes    notes the label three times
--   recipe later    waits an hour, then notes the label
\ir estate.sql
\out /dev/null
SET ROLE app_admin;

CREATE TABLE app.effects (number bigint GENERATED ALWAYS AS IDENTITY, label text NOT NULL);
CREATE TABLE app.released ();
GRANT SELECT, INSERT ON app.effects, app.released TO wisp_agent;
SELECT wisp.allow_table('app.effects'), wisp.allow_table('app.released');

CREATE FUNCTION app.note(label text) RETURNS text LANGUAGE sql
	AS $$ INSERT INTO app.effects (label) VALUES (label) RETURNING label $$;

CREATE FUNCTION app.stall(label text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	WHILE NOT EXISTS (SELECT FROM app.released) LOOP
		PERFORM pg_sleep(0.02);
	END LOOP;
	RETURN app.note(label);
END $$;

SELECT wisp.register_tool(name => 'note', description => 'Note.', tier => 2,
	permission => 'tickets:write', targets => '{}', handler => 'app.note');
SELECT wisp.register_tool(name => 'ask', description => 'Ask, then note.', tier => 3,
	approval => 'supervised', permission => 'tickets:write', targets => '{}', handler => 'app.note');
SELECT wisp.register_tool(name => 'stall', description => 'Wait, then note.', tier => 2,
	permission => 'tickets:write', targets => '{}', handler => 'app.stall', timeout => '1 day');
SELECT wisp.register_tool(name => 'send', description => 'Send.', tier => 2,
	permission => 'tickets:write', targets => '{}',
	parameters => '{"type": "object", "properties": {"label": {"type": "string"}}}');

SELECT wisp.register_recipe('notes', '{"inputs": {"label": {"type": "string"}}, "steps": [
	{"name": "first",  "tool": "note", "arguments": {"label": {"$from": "$.inputs.label"}}},
	{"name": "second", "tool": "note", "arguments": {"label": {"$from": "$.inputs.label"}}},
	{"name": "third",  "tool": "note", "arguments": {"label": {"$from": "$.inputs.label"}}}]}');
SELECT wisp.register_recipe('later', '{"inputs": {"label": {"type": "string"}}, "steps": [
	{"name": "pause", "wait": {"for": "1 hour"}},
	{"name": "note",  "tool": "note", "arguments": {"label": {"$from": "$.inputs.label"}}}]}');

RESET ROLE;
\out
