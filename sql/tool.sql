-- Registering tools, what wisp.tools shows, and calls that are malformed.
\i test/lib/estate.sql
\i test/lib/tools.sql
\pset format unaligned
\pset tuples_only on

-- The error's SQLSTATE and message.
CREATE FUNCTION app.attempt(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE statement;
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

SET ROLE app_admin;
CREATE FUNCTION app.twin(a integer) RETURNS integer RETURN 1;
CREATE FUNCTION app.twin(a text) RETURNS integer RETURN 2;
CREATE FUNCTION app.nameless(integer) RETURNS integer RETURN 1;
CREATE FUNCTION app.many(VARIADIC a integer[]) RETURNS integer RETURN 1;
CREATE FUNCTION app.anything(a anyelement) RETURNS integer LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION app.on_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION app.private() RETURNS integer RETURN 1;
REVOKE EXECUTE ON FUNCTION app.private FROM PUBLIC;
CREATE FUNCTION app.yes(arguments jsonb) RETURNS boolean RETURN true;
CREATE PROCEDURE app.steps() LANGUAGE sql AS '';

-- Each of these would replace the tool "note".
SELECT app.attempt(format('SELECT wisp.register_tool(%s)', arguments)) FROM (VALUES
	($$ NULL, 'd', 2, 'a:b', '{}' $$),
	($$ 'two words', 'd', 2, 'a:b', '{}' $$),
	($$ 'note', repeat('d', 9000), 2, 'a:b', '{}' $$),
	($$ 'note', 'd', 0, 'a:b', '{}' $$),
	($$ 'note', 'd', 5, 'a:b', '{}' $$),
	($$ 'note', 'd', 2, 'ab', '{}' $$),
	($$ 'note', 'd', 2, 'a:b', NULL $$),
	($$ 'note', 'd', 2, 'a:b', '[]' $$),
	($$ 'note', 'd', 2, 'a:b', '{"id": 1}' $$),
	($$ 'note', 'd', 2, 'a:b', '{"id": "unicorn"}' $$),
	($$ 'note', 'd', 2, 'a:b', '{"tiket_id": "ticket"}', handler => 'app.note' $$),
	($$ 'note', 'd', 2, 'a:b', '{"id": "ticket"}', parameters => '{"type": "object"}' $$),
	($$ 'note', 'd', 2, 'a:b', '{}', approval => 'supervised' $$),
	($$ 'note', 'd', 3, 'a:b', '{}', approval => 'none' $$)
) bad (arguments);

SELECT app.attempt(format($$SELECT wisp.register_tool('note', 'd', 2, 'a:b', '{}', %s)$$, arguments))
FROM (VALUES
	($$ handler => 'app.missing' $$),
	($$ handler => '' $$),
	($$ precondition => ' ' $$),
	($$ handler => 'app.twin' $$),
	($$ handler => 'app.nameless' $$),
	($$ handler => 'app.many' $$),
	($$ handler => 'app.anything' $$),
	($$ handler => 'app.on_change' $$),
	($$ handler => 'app.steps' $$),
	($$ handler => 'app.private' $$),
	($$ handler => 'app.note', parameters => '{"properties": {"body": {}}}' $$),
	($$ handler => 'app.twin(text)', parameters => '{"properties": {"a": {}, "b": {}}}' $$),
	($$ handler => 'app.note', protected_arguments => '{"bdy": "service"}' $$),
	($$ parameters => '{"type": "array"}' $$),
	($$ precondition => 'app.yes' $$),
	($$ escalate_when => 'app.note' $$),
	($$ rate_limit => 1 $$),
	($$ rate_limit => 0, rate_window => '1 min' $$),
	($$ rate_limit => 1, rate_window => '0' $$),
	($$ timeout => '-1 s' $$),
	($$ approval_ttl => '100 years' $$),
	($$ preview => true $$)
) bad (arguments);
SELECT wisp.register_tool('note', 'd', 2, 'a:b', '{}', precondition => 'app.missing(jsonb)');

SELECT app.attempt('SELECT wisp.' || call) FROM (VALUES
	($$drop_tool('restart_service')$$),
	($$protect('service', ' ')$$),
	($$protect('service', 'dns', partner => 'nobody')$$),
	($$protect('service', 'dns', partner => 'contoso', organization => 'acme')$$)
) bad (call);

-- A registration replaces the whole definition.
SELECT wisp.register_tool(' Ask_Reboot ', 'Reboot.', 3, 'devices:execute', '{}', 'Four-Eyes',
	rate_limit => 3, rate_window => '1 min', timeout => '5 s', approval_ttl => '1 hour');

SET ROLE app_server;
SELECT app.attempt($$SELECT wisp.register_tool('mine', 'd', 2, 'a:b', '{}')$$);
SELECT app.attempt($$SELECT wisp.call_tool('note')$$);

BEGIN;
SELECT wisp.act_as('ana');
SELECT name, tier, approval, is_command, targets, rate_limit, extract(epoch FROM timeout)::integer
FROM wisp.tools WHERE name IN ('note', 'pair_note', 'ask_reboot', 'get_ticket') ORDER BY name;
SELECT parameters FROM wisp.tools WHERE name = 'note';

-- A malformed call is an error, and stores nothing.
SELECT app.attempt(format('SELECT wisp.call_tool(%s)', arguments)) FROM (VALUES
	($$ NULL $$),
	($$ 'missing' $$),
	($$ repeat('n', 9000) $$),
	($$ 'note', '[]' $$),
	($$ 'note', jsonb_build_object('body', repeat('x', 300000)) $$),
	($$ 'note', ('{"a":' || repeat('[', 64) || repeat(']', 64) || '}')::jsonb $$),
	($$ 'note', grant_id => '11111111-1111-1111-1111-111111111111' $$),
	($$ 'note', idempotency_key => ' ' $$),
	($$ 'note', idempotency_key => repeat('k', 300) $$)
) bad (arguments);
SELECT count(*) FROM wisp.actions;
ROLLBACK;

-- NULL arguments are no arguments.
BEGIN;
SELECT wisp.act_as('ana');
SELECT wisp.call_tool('list_ticket', NULL) AS action \gset
SELECT state, arguments FROM wisp.actions WHERE id = :'action';
SELECT * FROM wisp.explain_call('note', NULL) OFFSET 4;
ROLLBACK;

-- A kind's own tool can be replaced, until the replacement is dropped.
BEGIN;
RESET ROLE;
SELECT wisp.act_as('ana');
SELECT wisp.register_tool('get_ticket', 'Ours.', 1, 'tickets:read', '{"id": "ticket"}');
SELECT description FROM wisp.tools WHERE name = 'get_ticket';
SELECT wisp.drop_tool('get_ticket');
SELECT description FROM wisp.tools WHERE name = 'get_ticket';
ROLLBACK;

-- People see the tools that they have the permission for.
BEGIN;
SELECT wisp.act_as('eve');
SELECT string_agg(name, ' ' ORDER BY name) FROM wisp.tools WHERE permission ~ '^(tickets|devices):';
ROLLBACK;
