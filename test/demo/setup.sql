-- An IT provider with two customers. Only this first part needs a superuser.
CREATE EXTENSION pg_wisp;
CREATE ROLE app_admin LOGIN IN ROLE wisp_admin;
CREATE ROLE app_server LOGIN IN ROLE wisp_app;
CREATE ROLE app_executor LOGIN IN ROLE wisp_executor;
CREATE ROLE app_listener LOGIN IN ROLE wisp_listener;
CREATE SCHEMA app AUTHORIZATION app_admin;

-- The application server says who exists, and how far each person reaches.
\connect - app_server
SELECT wisp.put_partner(id => 'northwind', name => 'Northwind IT', plan => 'pro');
SELECT wisp.put_organization(id => 'acme', partner => 'northwind', name => 'Acme');
SELECT wisp.put_organization(id => 'globex', partner => 'northwind', name => 'Globex');
SELECT wisp.put_person(id => 'ana', partner => 'northwind', name => 'Ana',
	reach => '{"permissions": ["ai_agents:read", "ai_agents:write", "devices:read", "devices:execute"],
		"organizations": {"acme": "all"}}');
SELECT wisp.put_person(id => 'ben', partner => 'northwind', name => 'Ben',
	reach => '{"permissions": ["*"], "organizations": {"globex": "all"}}');

-- The owner of the devices table registers it, which makes service recovery available.
\connect - app_admin
CREATE TABLE app.devices (id text PRIMARY KEY, org_id text, hostname text, status text);
INSERT INTO app.devices VALUES ('acme-web', 'acme', 'web.acme.example', 'online');
SELECT wisp.register_kind(name => 'device', relation => 'app.devices', id_column => 'id',
	label_column => 'hostname', organization_column => 'org_id', status_column => 'status',
	permission => 'devices:read', enable_row_security => true);
SELECT wisp.protect('service', 'sshd', partner => 'northwind');
