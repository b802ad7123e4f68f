\set estate_echo :ECHO \set ECHO none
-- A small estate for tests. Run it as a superuser, after CREATE EXTENSION; it prints nothing.
--
--   regression script   \i test/lib/estate.sql
--   isolation spec      # \i test/lib/estate.sql     (loaded once, before all permutations)
--   TAP test            WispTest->start_node('main', estate => 1)
--
--   partner     organization  tickets  devices (site)
--   northwind   acme          1, 2     acme-web (berlin), acme-db (paris), acme-old (berlin, offline)
--               globex        3, 4     globex-web (london)
--   contoso     initech       5        initech-web (austin)
--
--   person  partner    reach
--   ana     northwind  everything; an administrator
--   ben     northwind  everything, so he can be ana's second pair of eyes
--   cleo    northwind  tickets, devices and tasks of acme
--   dev     northwind  devices and tasks at acme's berlin site
--   eve     northwind  reads tickets, devices and tasks everywhere
--   zoe     contoso    everything; an administrator
\out /dev/null
SELECT to_regrole('app_admin') IS NULL AS estate_needs_roles \gset
\if :estate_needs_roles
	\ir roles.sql
\endif

CREATE SCHEMA app AUTHORIZATION app_admin;

SET ROLE app_server;
SELECT wisp.put_partner(id => 'northwind', name => 'Northwind IT', plan => 'pro');
SELECT wisp.put_partner(id => 'contoso', name => 'Contoso Services', plan => 'pro');
SELECT wisp.put_organization(id => 'acme', partner => 'northwind', name => 'Acme');
SELECT wisp.put_organization(id => 'globex', partner => 'northwind', name => 'Globex');
SELECT wisp.put_organization(id => 'initech', partner => 'contoso', name => 'Initech');

SELECT wisp.put_person(id => 'ana', partner => 'northwind', name => 'Ana', is_admin => true,
	reach => '{"permissions": ["*"], "organizations": "all"}');
SELECT wisp.put_person(id => 'ben', partner => 'northwind', name => 'Ben',
	reach => '{"permissions": ["*"], "organizations": "all"}');
SELECT wisp.put_person(id => 'cleo', partner => 'northwind', name => 'Cleo',
	reach => '{"permissions": ["tickets:*", "devices:*", "ai_agents:*"],
		"organizations": {"acme": "all"}}');
SELECT wisp.put_person(id => 'dev', partner => 'northwind', name => 'Dev',
	reach => '{"permissions": ["devices:*", "ai_agents:*"], "organizations": {"acme": ["berlin"]}}');
SELECT wisp.put_person(id => 'eve', partner => 'northwind', name => 'Eve',
	reach => '{"permissions": ["tickets:read", "devices:read", "ai_agents:read"],
		"organizations": "all"}');
SELECT wisp.put_person(id => 'zoe', partner => 'contoso', name => 'Zoe', is_admin => true,
	reach => '{"permissions": ["*"], "organizations": "all"}');

SET ROLE app_admin;
CREATE TABLE app.tickets (
	id bigint PRIMARY KEY,
	org_id text,
	subject text NOT NULL,
	status text NOT NULL DEFAULT 'open'
);
INSERT INTO app.tickets (id, org_id, subject) VALUES
	(1, 'acme', 'Printer jam'),
	(2, 'acme', 'VPN drops'),
	(3, 'globex', 'New laptop'),
	(4, 'globex', 'Mailbox full'),
	(5, 'initech', 'Missing stapler');

CREATE TABLE app.devices (
	id text PRIMARY KEY,
	org_id text,
	site_id text,
	hostname text NOT NULL,
	status text NOT NULL
);
INSERT INTO app.devices VALUES
	('acme-web', 'acme', 'berlin', 'web.acme.example', 'online'),
	('acme-db', 'acme', 'paris', 'db.acme.example', 'online'),
	('acme-old', 'acme', 'berlin', 'old.acme.example', 'offline'),
	('globex-web', 'globex', 'london', 'web.globex.example', 'online'),
	('initech-web', 'initech', 'austin', 'web.initech.example', 'online');

GRANT USAGE ON SCHEMA app TO app_server;
GRANT SELECT, INSERT, UPDATE, DELETE ON app.tickets, app.devices TO app_server;

SELECT wisp.register_kind(name => 'ticket', relation => 'app.tickets', id_column => 'id',
	label_column => 'subject', organization_column => 'org_id', status_column => 'status',
	permission => 'tickets:read', enable_row_security => true);
SELECT wisp.register_kind(name => 'device', relation => 'app.devices', id_column => 'id',
	label_column => 'hostname', organization_column => 'org_id', site_column => 'site_id',
	status_column => 'status', permission => 'devices:read', enable_row_security => true);

RESET ROLE;
\out
\set ECHO :estate_echo
