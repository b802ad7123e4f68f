-- What a tool can and cannot touch. The tools "look" (tier 1) and "change" run the SQL they are given.
\i test/lib/estate.sql
\i test/lib/calls.sql
CREATE ROLE operator IN ROLE app_admin, app_server;
SET ROLE app_admin;
CREATE FUNCTION app.run_sql(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	answer text;
BEGIN
	IF statement !~ '^SELECT|RETURNING' THEN
		EXECUTE statement;
		RETURN 'done';
	END IF;
	EXECUTE statement INTO answer;
	RETURN answer;
END
$$;
SELECT wisp.register_tool('look', 'Look.', 1, 'tickets:read', '{}', handler => 'app.run_sql'),
	wisp.register_tool('change', 'Change.', 2, 'tickets:write', '{}', handler => 'app.run_sql');
GRANT ALL ON app.tickets TO wisp_agent;
RESET ROLE;
CREATE PROCEDURE try(tool text, statement text, person text DEFAULT 'cleo', INOUT outcome text DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
	CALL run(person, tool, jsonb_build_object('statement', statement), outcome => outcome);
END
$$;
CREATE FUNCTION app.as_superuser(statement text) RETURNS text LANGUAGE sql SECURITY DEFINER PARALLEL SAFE
	AS 'SELECT app.run_sql(statement)';
SET ROLE operator;

-- It runs as wisp_agent, for the person, and sees the rows in reach.
CALL try('look', $$SELECT concat_ws(' ', current_user, wisp.current_partner(), wisp.current_person())$$);
CALL try('look', 'SELECT array_agg(id ORDER BY id) FROM app.tickets');

-- It writes where the person has the tool's permission, and cannot move a row out of there.
SELECT wisp.put_person('kim', 'northwind', 'Kim', '[{"permissions": ["tickets:read"], "organizations": "all"},
	{"permissions": ["tickets:write"], "organizations": ["globex"]}]');
CALL try('change', $$UPDATE app.tickets SET status = 'seen'$$, 'kim');
CALL try('change', $$UPDATE app.tickets SET org_id = 'acme'$$, 'kim');
CALL try('change', $$UPDATE app.tickets SET org_id = NULL$$);
CALL try('change', $$INSERT INTO app.tickets VALUES (6, 'initech', 'Planted')$$);
CALL try('change', $$INSERT INTO app.tickets VALUES (5, 'acme', 'x') ON CONFLICT (id) DO UPDATE SET org_id = 'acme'$$);
CALL try('change', $$MERGE INTO app.tickets USING (SELECT 5 AS n) s ON id = n WHEN MATCHED THEN DELETE$$);
CALL try('change', $$DELETE FROM app.tickets WHERE id IN (1, 4, 5)$$, 'kim');
SELECT id, org_id, status FROM app.tickets ORDER BY id;

-- Tier 1 only reads.
CREATE SEQUENCE app.numbers;
GRANT USAGE ON app.numbers TO wisp_agent;
CALL try('look', $$UPDATE app.tickets SET status = 'seen'$$);
CALL try('look', $q$DO $$ BEGIN SET transaction_read_only = off; DELETE FROM app.tickets; END $$ $q$);
CALL try('look', $$SELECT nextval('app.numbers')$$);

-- The ways around row security are refused.
CREATE VIEW app.owners_view AS SELECT * FROM app.tickets;
CREATE VIEW app.invokers_view WITH (security_invoker) AS SELECT * FROM app.tickets;
CREATE MATERIALIZED VIEW app.copied AS SELECT * FROM app.tickets;
CREATE TABLE app.alerts (id int, org_id text) PARTITION BY LIST (org_id);
CREATE TABLE app.alerts_all PARTITION OF app.alerts DEFAULT;
INSERT INTO app.alerts VALUES (1, 'acme'), (2, 'initech');
SELECT wisp.register_kind('alert', 'app.alerts', 'id', 'id', 'tickets:read', 'org_id', enable_row_security => true);
GRANT ALL ON app.owners_view, app.invokers_view, app.copied, app.alerts, app.alerts_all TO wisp_agent;
CALL try('look', 'SELECT count(*) FROM app.invokers_view');
CALL try('look', 'SELECT count(*) FROM app.owners_view');
CALL try('change', 'DELETE FROM app.owners_view');
CALL try('look', 'SELECT count(*) FROM app.copied');
CALL try('look', 'SELECT count(*) FROM app.alerts');
CALL try('look', 'SELECT count(*) FROM app.alerts_all');
CALL try('look', $$SELECT app.as_superuser('SELECT count(*) FROM app.tickets')$$);
CALL try('look', $$SELECT app.as_superuser('SELECT count(*) FROM wisp_private.person')$$);
CALL try('look', $$SELECT query_to_xml('TABLE app.owners_view', false, false, '')$$);
CALL try('look', 'SELECT count(*) FROM pg_stats');
CALL try('look', $q$DO $$ BEGIN SET row_security = off; PERFORM FROM app.tickets; END $$ $q$);

-- So is a parallel worker, where nothing would be checked.
CREATE FUNCTION app.in_parallel() RETURNS text LANGUAGE plpgsql SET max_parallel_workers_per_gather = 2 AS $$
BEGIN
	PERFORM set_config(CASE WHEN current_setting('server_version_num')::int < 160000
		THEN 'force_parallel_mode' ELSE 'debug_parallel_query' END, 'on', true);
	PERFORM app.as_superuser('SELECT count(*) FROM app.tickets');
	RETURN 'read them all';
END
$$;
CALL try('change', 'SELECT app.in_parallel()');

-- Any other table must be allowed by name, as well as granted.
CREATE TABLE app.log (line text);
GRANT ALL ON app.log TO wisp_agent;
CALL try('change', $$INSERT INTO app.log VALUES ('first')$$);
SELECT wisp.allow_table('app.log'), wisp.allow_table('app.tickets');
CALL try('change', $$INSERT INTO app.log VALUES ('second')$$);
CALL try('look', $$SELECT app.as_superuser('SELECT count(*) FROM app.log')$$);
CALL try('look', 'SELECT count(*) FROM app.tickets');
SELECT wisp.disallow_table('app.log'), wisp.disallow_table('app.log');
CALL try('look', 'SELECT count(*) FROM app.log');

-- Foreign keys hold, and cascade, among tables that it cannot use. An error's DETAIL is not kept.
CREATE TABLE app.statuses (name text PRIMARY KEY);
INSERT INTO app.statuses VALUES ('open'), ('seen');
ALTER TABLE app.tickets ADD FOREIGN KEY (status) REFERENCES app.statuses;
CREATE TABLE app.replies (ticket bigint REFERENCES app.tickets ON DELETE CASCADE);
INSERT INTO app.replies VALUES (1), (2);
CALL try('change', $$UPDATE app.tickets SET status = 'seen'$$);
CALL try('change', $$UPDATE app.tickets SET status = 'lost'$$);
CALL try('change', 'DELETE FROM app.tickets WHERE id = 2');
TABLE app.replies;
CALL try('look', $q$DO $$ BEGIN RAISE 'no' USING DETAIL = 'secret', HINT = 'secret'; END $$ $q$);

-- It runs no DDL, and stays who it is.
CALL try('change', 'TRUNCATE app.tickets CASCADE');
CALL try('change', 'CREATE TEMP TABLE loot AS TABLE app.tickets');
CALL try('change', $$SELECT app.as_superuser('ALTER TABLE app.tickets DISABLE ROW LEVEL SECURITY')$$);
CALL try('change', 'COPY app.tickets TO ''/dev/null''');
CALL try('change', 'PREPARE kept AS SELECT 1');
CALL try('change', 'LISTEN wisp_events');
CALL try('change', 'SET ROLE app_admin');
CALL try('change', $q$DO $$ BEGIN RESET ROLE; END $$ $q$);
CALL try('change', $$SELECT set_config('session_authorization', 'app_admin', false)$$);

-- Even through a superuser's function, it can call only these of ours.
CALL try('change', $$SELECT app.as_superuser('SELECT wisp.act_as(''ana'')')$$);
SELECT array_agg(format('SELECT wisp.%I(%s)::text', proname, (
	SELECT string_agg('NULL::' || replace(replace(type::regtype::text, 'anyelement', 'text'), 'anycompatible', 'text'), ', ')
	FROM unnest(proargtypes) type)) ORDER BY proname) AS calls
FROM pg_proc WHERE pronamespace = 'wisp'::regnamespace AND proname NOT LIKE 'reach%' \gset
CALL try('change', format($$SELECT string_agg(substring(call FROM 'wisp\.(\w+)'), ' ') FROM unnest(%L::text[]) call
	WHERE app.as_superuser(format('SELECT public.attempt(%%L)', call))
		IS DISTINCT FROM '42501: a tool cannot act as a person, decide or configure'$$, :'calls'));

-- The functions behind the policies tell it only its own reach, whatever it asks.
CALL try('look', $$SELECT array_agg(wisp.reachable_organizations(NULL::text, permission, NULL)::text)
	FROM unnest(ARRAY['tickets:read', 'quotes:read', '*', '', ':', 'nonsense', NULL]) permission$$);
CALL try('look', $$SELECT concat(wisp.reachable_organizations(NULL::point, 'tickets:read', false),
	wisp.reachable_partner(NULL::numeric))$$);

-- A check runs in the application's own session, and cannot touch that session's advisory locks.
CREATE FUNCTION app.check_sql(arguments jsonb) RETURNS text LANGUAGE sql
	AS $$ SELECT app.run_sql(arguments ->> 'statement') $$;
SELECT wisp.register_tool('checked', 'Check.', 2, 'tickets:write', '{}', handler => 'app.run_sql',
	precondition => 'app.check_sql');
CALL try('checked', 'SELECT pg_advisory_lock(1)');
CALL try('checked', 'SELECT pg_advisory_unlock_all()');
CALL try('checked', 'SELECT count(*) FROM app.owners_view');
CALL try('checked', 'DELETE FROM app.tickets');

-- Nothing runs as a wisp_agent that has been given privileges.
RESET ROLE;
ALTER ROLE wisp_agent BYPASSRLS;
SELECT attempt($$SELECT wisp.call_tool('get_ticket', '{"id": 5}')$$, 'cleo');
ALTER ROLE wisp_agent NOBYPASSRLS;
CALL run('cleo', 'get_ticket', '{"id": 1}', '$.id');
