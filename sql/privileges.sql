-- Rules that hold for every object of the extension, however the database's defaults are set.
SET client_min_messages = warning;
DROP EXTENSION pg_wisp;
ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO wisp_agent;
\set VERBOSITY terse
CREATE EXTENSION pg_wisp;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM wisp_agent;

CREATE ROLE "Reporting";
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, "Reporting";
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO PUBLIC, "Reporting";
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC, "Reporting";
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO "Reporting";
ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TYPES FROM PUBLIC;
CREATE EXTENSION pg_wisp;
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO PUBLIC;
\i test/lib/estate.sql
\i test/lib/calls.sql

CREATE VIEW functions AS
	SELECT oid, oid::regproc::text AS name, pronamespace, prosecdef, proconfig, prorettype, proowner,
		coalesce(proacl, acldefault('f', proowner)) AS acl,
		ARRAY(SELECT CASE WHEN type::regtype::text LIKE 'any%' THEN 'text' ELSE type::regtype::text END
			FROM unnest(proargtypes) type) AS types
	FROM pg_proc WHERE pronamespace::regnamespace::text IN ('wisp', 'wisp_private');
CREATE VIEW relations AS
	SELECT oid, oid::regclass::text AS name, relnamespace, relkind, relrowsecurity, reloptions, relowner, relacl
	FROM pg_class WHERE relnamespace::regnamespace::text IN ('wisp', 'wisp_private') AND relkind <> 'i';

-- Each of these lists the objects that break a rule.
SELECT name FROM functions
WHERE prosecdef AND proconfig IS DISTINCT FROM '{"search_path=pg_catalog, pg_temp"}';
SELECT name FROM functions WHERE prorettype = 'void'::regtype;
SELECT name FROM relations WHERE relkind = 'r' AND NOT relrowsecurity;
SELECT name FROM relations WHERE relnamespace = 'wisp'::regnamespace
	AND (relkind <> 'v' OR reloptions IS DISTINCT FROM '{security_barrier=true}');
SELECT object.identity FROM pg_depend, pg_identify_object(classid, objid, 0) object
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_wisp')
	AND object.schema = 'wisp' AND object.type IN ('function', 'view', 'operator')
	AND NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, objid));
SELECT name FROM functions WHERE name LIKE 'wisp.reach\_%' AND NOT has_function_privilege('outsider', oid, 'EXECUTE');
SELECT has_type_privilege('outsider', 'wisp.reach', 'USAGE');

-- Every privilege that anybody has.
SELECT role, privilege_type, name FROM (
	SELECT name, proowner, acl FROM functions WHERE name NOT LIKE 'wisp.reach\_%'
	UNION ALL SELECT name, relowner, relacl FROM relations
	UNION ALL SELECT nspname, nspowner, nspacl FROM pg_namespace WHERE nspname LIKE 'wisp%'
) objects (name, owner, acl), aclexplode(acl),
	LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) r (role)
WHERE grantee <> owner ORDER BY role COLLATE "C", 2, name COLLATE "C";

-- Something for the views to show.
SELECT attempt($$SELECT wisp.call_tool('restart_service', '{"device_id": "acme-web", "service": "nginx"}',
	wisp.create_grant())$$, 'ana') AS action \gset
SELECT attempt($$SELECT wisp.start_task('service_recovery',
	'{"device_id": "acme-web", "service": "nginx"}') IS NOT NULL$$, 'ana');

-- Runs a statement as a role, undoes it, and returns its value or SQLSTATE.
CREATE FUNCTION rehearse(role text, statement text, person text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
	answer text;
BEGIN
	IF person IS NOT NULL THEN
		PERFORM wisp.act_as(person, mfa_at => wisp.now());
	END IF;
	PERFORM set_config('role', role, true);
	EXECUTE statement INTO answer;
	RAISE SQLSTATE 'UNDON';
EXCEPTION WHEN OTHERS THEN
	RETURN CASE SQLSTATE WHEN 'UNDON' THEN coalesce(answer, 'null') ELSE SQLSTATE END;
END
$$;
CREATE VIEW roles (role) AS VALUES ('outsider'), ('Reporting'), ('app_admin'), ('app_server'),
	('app_executor'), ('app_listener'), ('app_monitor'), ('wisp_agent');

-- With nobody signed in, no role reads a row of any table or view. Nor does a superuser, of a view.
SELECT role, name FROM roles, relations
WHERE rehearse(role, 'SELECT count(*) FROM ' || name) NOT IN ('0', '42501');
SELECT name FROM relations WHERE relkind = 'r'
	AND rehearse('pg_read_all_data', 'SELECT count(*) FROM ' || name) <> '0';
SELECT name FROM relations WHERE relnamespace = 'wisp'::regnamespace
	AND rehearse('none', 'SELECT count(*) FROM ' || name) <> '0';

-- Ana does, except where there is nothing yet.
SELECT name FROM relations WHERE relnamespace = 'wisp'::regnamespace
	AND rehearse('app_server', 'SELECT count(*) FROM ' || name, 'ana') = '0';

-- Calls of every function: with every argument NULL, with none, and with each in turn.
CREATE TABLE samples (type text, value text);
INSERT INTO samples VALUES ('uuid', :'action'), ('text', 'acme'), ('boolean', 'true'), ('integer', '1'),
	('numeric', '1'), ('jsonb', '{}'), ('interval', '1 s'), ('text[]', '{id}'), ('bytea', 'x'),
	('regclass', 'app.tickets'), ('wisp.reach', '[]'), ('timestamp with time zone', 'now');
CREATE TABLE calls AS
	SELECT DISTINCT name, format('SELECT %s(%s)::text', name, (
		SELECT string_agg(format('%L::%s', CASE WHEN null_at NOT IN (-1, n) THEN value END, type), ', ' ORDER BY n)
		FROM unnest(types) WITH ORDINALITY argument (type, n) LEFT JOIN samples USING (type))) AS call
	FROM functions, generate_series(-1, cardinality(types)) null_at
	WHERE pronamespace = 'wisp'::regnamespace AND name NOT LIKE 'wisp.reach\_%';

-- What each role gets past with nobody signed in.
SELECT role, string_agg(DISTINCT substr(name, 6) COLLATE "C", ' ') FROM roles, calls
WHERE rehearse(role, call) <> '42501' GROUP BY role ORDER BY role COLLATE "C";

-- None of them crashes, or ends in an internal error or a broken constraint.
SELECT call FROM calls, unnest(ARRAY[NULL, 'ana']) person WHERE rehearse('none', call, person) ~ '^(XX...|23502)$';

-- Objects that are named like ours, or like those we use, are never used.
SET ROLE app_server;
CREATE FUNCTION pg_temp.trap() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
RESET ROLE;
CREATE FUNCTION public.trap(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT pg_temp.trap()';
CREATE FUNCTION public.trap(wisp.reach, wisp.reach) RETURNS boolean LANGUAGE sql AS 'SELECT pg_temp.trap()';
CREATE FUNCTION public.to_regclass(text) RETURNS regclass LANGUAGE sql AS 'SELECT pg_temp.trap()::int::regclass';
CREATE FUNCTION public.unnest(text[]) RETURNS SETOF text LANGUAGE sql AS 'SELECT pg_temp.trap()::text';
CREATE FUNCTION public.lower(text) RETURNS text LANGUAGE sql AS 'SELECT pg_temp.trap()::text';
CREATE OPERATOR public.= (LEFTARG = text, RIGHTARG = text, FUNCTION = public.trap);
CREATE OPERATOR public.@> (LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = public.trap);
CREATE TEMP VIEW person AS SELECT pg_temp.trap();
CREATE TEMP VIEW grants AS SELECT pg_temp.trap();
CREATE TEMP VIEW pg_policy AS SELECT pg_temp.trap();
CREATE TEMP VIEW pg_class AS SELECT pg_temp.trap();
SET search_path = pg_temp, public, pg_catalog;
SET ROLE app_admin;
SELECT wisp.register_kind('device', 'app.devices', 'id', 'hostname', 'devices:read', 'org_id', site_column => 'site_id');
SET ROLE app_server;
BEGIN;
SELECT wisp.put_person('dev', 'northwind', 'Devi'), wisp.act_as('dev', mfa_at => wisp.now());
SELECT bool_and(ok) FROM wisp.explain_call('get_device', '{"id": "acme-web"}', wisp.create_grant());
SELECT wisp.revoke_grant(id) FROM wisp.grants;
COMMIT;
