\set tools_echo :ECHO \set ECHO none
-- Tools for the tests of actions. Run it after estate.sql; it prints nothing.
--
--   tool        tier             does
--   note        2                adds (ticket_id, body) to app.notes, where effects are counted
--   ask_note    3, supervised    the same
--   pair_note   3, four-eyes     the same
--   reboot      2, a command     device_id
--   ask_reboot  3, supervised    the same
\out /dev/null
SET ROLE app_admin;
CREATE TABLE app.notes (ticket_id bigint, body text);
SELECT wisp.allow_table('app.notes');
GRANT SELECT, INSERT ON app.notes TO wisp_agent, app_server;
GRANT UPDATE (status) ON app.tickets TO wisp_agent;

CREATE FUNCTION app.note(ticket_id bigint, body text) RETURNS text LANGUAGE sql
	AS $$ INSERT INTO app.notes VALUES (ticket_id, body) RETURNING body $$;

SELECT wisp.register_tool(name, 'Add a note.', tier, 'tickets:write', '{"ticket_id": "ticket"}',
	approval => approval, handler => 'app.note')
FROM (VALUES ('note', 2, NULL), ('ask_note', 3, 'supervised'), ('pair_note', 3, NULL))
	tools (name, tier, approval);
SELECT wisp.register_tool(name, 'Reboot.', tier, 'devices:execute', '{"device_id": "device"}',
	approval => approval)
FROM (VALUES ('reboot', 2, NULL), ('ask_reboot', 3, 'supervised')) tools (name, tier, approval);
RESET ROLE;
\out
\set ECHO :tools_echo
