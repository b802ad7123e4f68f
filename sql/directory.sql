-- Partners, organizations and people, as the application keeps them in step.
\i test/lib/estate.sql
\i test/lib/calls.sql
\set people 'SELECT id, name, is_admin, suspended, mfa_enrolled, timezone, reach FROM wisp_private.person WHERE partner = ''p'' ORDER BY id'
\set organizations 'SELECT id, name, remote_control_verified FROM wisp_private.organization WHERE partner = ''p'' ORDER BY id'
SET ROLE app_server;

-- A put adds, and afterwards keeps whatever is left out.
SELECT wisp.put_partner('p', 'First', daily_cents => 900), wisp.put_partner('p', 'Second');
SELECT wisp.put_organization('o', 'p', 'First', remote_control_verified => true),
	wisp.put_organization('o', 'p', 'Second');
SELECT wisp.put_person('kim', 'p', 'Kim', '{"permissions": ["*"], "organizations": "all"}',
	is_admin => true, timezone => ' europe/berlin '), wisp.put_person('kim', 'p', suspended => true);
RESET ROLE;
SELECT name, plan, daily_cents, enabled FROM wisp_private.partner WHERE id = 'p';
:organizations;
:people;

-- One that changes nothing leaves the row alone.
SELECT xmin AS before FROM wisp_private.person WHERE id = 'kim' \gset
SELECT wisp.put_person('kim', 'p', 'Kim', '{"permissions": ["*"], "organizations": "all"}', true);
SELECT xmin = :'before' AND xmax = '0' FROM wisp_private.person WHERE id = 'kim';
SET ROLE app_server;

-- Bad input.
SELECT attempt('SELECT wisp.' || call) FROM unnest(ARRAY[
	$$put_partner('new')$$, $$put_partner(' ', 'Blank')$$, $$put_partner(NULL, 'None')$$,
	$$put_partner(repeat('x', 257), 'Long')$$, $$put_partner('p', repeat('x', 8193))$$,
	$$put_partner('p', plan => 'gold')$$, $$put_partner('p', daily_cents => -1)$$,
	$$put_partner('p', daily_cents => 'NaN')$$, $$put_partner('p', daily_cents => 'Infinity')$$,
	$$put_organization('new', 'p')$$, $$put_organization('new', 'nobody', 'New')$$,
	$$put_person('new', 'p', 'New')$$, $$put_person('new', 'p', reach => '[]')$$,
	$$put_person('new', 'nobody', 'New', '[]')$$]) call;
SELECT zone, attempt(format($$SELECT wisp.put_person('kim', 'p', timezone => %L)$$, zone))
FROM unnest(ARRAY['', 'Berlin', 'UTC+3', 'Europe/Berlin+1', 'Etc/GMT+3', 'utc']) zone;

-- Ids lose outer spaces. Case matters, except in a uuid.
SELECT wisp.put_person(E' \tLee\u00a0', ' p ', 'Lee', '[]'), wisp.put_person('lee', 'p', 'Another', '[]');
SELECT wisp.put_person('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'p', 'Uma', '[]');
SELECT wisp.act_as(' a0eebc99-9C0B-4ef8-bb6d-6bb9bd380a11'), wisp.act_as('Lee ');
SELECT attempt($$SELECT wisp.act_as('LEE')$$);

-- Two partners can have the same person, who must then be named with the partner.
SELECT wisp.put_person('ana', 'p', 'The other Ana', '[]');
SELECT attempt($$SELECT wisp.act_as('ana')$$);
SELECT attempt($$SELECT wisp.drop_person('ana')$$);
SELECT wisp.act_as('ana', 'p'), wisp.current_partner();
SELECT wisp.drop_person('ana', 'p'), wisp.drop_person('ana', 'p'), wisp.drop_person('nobody');
SELECT wisp.act_as('ana'), wisp.current_partner();

-- They can have the same organization only while every kind names the partner.
SELECT attempt($$SELECT wisp.put_organization('acme', 'p', 'Another Acme')$$);
SET ROLE app_admin;
SELECT wisp.drop_kind('ticket'), wisp.drop_kind('device');
SET ROLE app_server;
SELECT wisp.put_organization('acme', 'p', 'Another Acme');
SELECT attempt($$SELECT wisp.drop_organization('acme')$$);
SET ROLE app_admin;
\set register 'SELECT attempt($$SELECT wisp.register_kind(''ticket'', ''app.tickets'', ''id'', ''subject'', ''tickets:read'', ''org_id'')$$)'
:register;
SET ROLE app_server;
SELECT wisp.drop_organization('acme', 'p');
SET ROLE app_admin;
:register;
SET ROLE app_server;

-- Access that names another partner's organization reaches nothing there.
SELECT wisp.put_person('kim', 'p', suspended => false,
	reach => '{"permissions": ["*"], "organizations": ["o", "acme"]}');
CALL run('kim', 'list_ticket', path => :ids);

-- sync_directory puts what is listed, drops the rest, and leaves alone a list that is NULL.
SELECT wisp.sync_directory('p', '[{"id": 42, "name": "By number"}, {"id": " o "}]',
	'[{"id": "kim", "is_admin": "false"},
	  {"id": 7, "name": "Seven", "reach": {"permissions": ["tickets:read"], "organizations": [42]}}]');
SELECT wisp.sync_directory('p', '[{"id": "42"}]', NULL);

-- A faulty entry is named, and nothing is written.
SELECT attempt(format($$SELECT wisp.sync_directory('p', '[]', %L)$$, people)) FROM unnest(ARRAY[
	'{}', 'null', '[1]', '[{"name": "No id"}]', '[{"id": "kim"}, {"id": "kim", "admin": true}]',
	'[{"id": "kim", "name": {}}]', '[{"id": "kim", "suspended": "maybe"}]', '[{"id": "kim", "reach": null}]',
	'[{"id": "kim", "reach": {"permissions": ["*"]}}]', '[{"id": "new", "name": "New"}]']) people;
SELECT attempt($$SELECT wisp.sync_directory('p', '[{"id": 42}, {"id": 1, "name": "One"}, {"id": "42"}]', NULL)$$);
SELECT attempt($$SELECT wisp.sync_directory('p', NULL, '[{"id": "kim"}, {"id": " kim"}]')$$);
SELECT attempt($$SELECT wisp.sync_directory('nobody', '[]', '[]')$$);
RESET ROLE;
:organizations;
:people;
SET ROLE app_server;

-- A dropped organization takes its grants with it, and leaves every snapshot for good.
SELECT attempt($$SELECT wisp.create_grant('globex') IS NOT NULL$$, 'ana');
SELECT attempt('SELECT wisp.create_grant()', 'ana') AS wide \gset
SELECT wisp.drop_organization('globex'), wisp.put_organization('globex', 'contoso', 'Sold');
SELECT wisp.act_as('ana') \; SELECT organization, state, snapshot FROM wisp.grants ORDER BY 1;
CALL run('ana', 'list_ticket', path => :ids, grant_id => :'wide');
CALL run('zoe', 'list_ticket', path => :ids);

-- A dropped person's grants end, and do not come back with the id.
SELECT wisp.drop_person('ana');
SELECT attempt('SELECT 1', 'ana');
SELECT wisp.put_person('ana', 'northwind', 'Ana', '{"permissions": ["*"], "organizations": "all"}');
CALL run('ana', 'list_ticket', grant_id => :'wide');

-- A dropped partner leaves nobody behind.
SELECT wisp.drop_partner('p'), wisp.drop_partner('p'), wisp.put_partner('p', 'Again');
RESET ROLE;
:organizations;
:people;

-- A trigger can keep the directory in step. Partners that share ids see only their own rows.
SET ROLE app_admin;
CREATE TABLE app.customers (partner text, id text, name text);
CREATE FUNCTION app.put_customer() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN PERFORM wisp.put_organization(NEW.id, NEW.partner, NEW.name); RETURN NULL; END $$;
CREATE TRIGGER put AFTER INSERT ON app.customers FOR EACH ROW EXECUTE FUNCTION app.put_customer();
GRANT INSERT ON app.customers TO app_server;
SELECT wisp.drop_kind('ticket'), wisp.register_kind('customer', 'app.customers', 'id', 'name', 'customers:read',
	'id', partner_column => 'partner', enable_row_security => true);
SET ROLE app_server;
INSERT INTO app.customers VALUES ('northwind', '1', 'Ours'), ('contoso', '1', 'Theirs');
SELECT wisp.put_person('ana', 'contoso', 'Ana', '{"permissions": ["*"], "organizations": "all"}');
CALL run('ana', 'get_customer', '{"id": 1}', '$.label', partner => 'northwind');
CALL run('ana', 'get_customer', '{"id": 1}', '$.label', partner => 'contoso');
CALL run('ana', 'get_organization', '{"id": 1}', '$.label', partner => 'contoso');
