-- Record kinds, and the get_ and list_ tools that they bring.
\i test/lib/estate.sql
\i test/lib/calls.sql
SET ROLE app_server;

-- A record has its columns under their own names, and under ours.
CALL run('ana', 'get_ticket', '{"id": 1}');
CALL run('ana', 'get_device', '{"id": "acme-web"}');

-- An id loses its outer spaces, unless a row has exactly that one.
INSERT INTO app.devices VALUES ('acme-db ', 'acme', 'paris', 'spaced.acme.example', 'online');
CALL run('ana', 'get_ticket', '{"id": " 1 "}', '$.id');
CALL run('ana', 'get_device', '{"id": " acme-web "}', '$.id');
CALL run('ana', 'get_device', '{"id": "acme-db "}', '$.id');
DELETE FROM app.devices WHERE id = 'acme-db ';

-- Hidden, missing and malformed ids are all the same.
CALL run('cleo', 'get_ticket', '{"id": 3}');
CALL run('cleo', 'get_ticket', '{"id": 5}');
CALL run('cleo', 'get_ticket', '{"id": 99}');
CALL run('cleo', 'get_ticket', '{"id": "99999999999999999999"}');
CALL run('cleo', 'get_ticket', '{"id": "one"}');

-- A list has what is in reach. A NULL organization is nobody's, and a NULL site takes the whole one.
INSERT INTO app.tickets VALUES (6, NULL, 'Lost');
INSERT INTO app.devices VALUES ('acme-new', 'acme', NULL, 'new.acme.example', 'online');
CALL run('ana', 'list_ticket', path => :ids);
CALL run('ana', 'list_ticket', path => :ids, organization => 'globex');
CALL run('zoe', 'list_ticket', path => :ids);
CALL run('cleo', 'list_device', path => :ids);
CALL run('dev', 'list_device', path => :ids);
CALL run('dev', 'list_ticket');
CALL run('ana', 'list_ticket', '{"query": " PRINTER "}', :ids);
CALL run('ana', 'list_ticket', '{"query": "%"}', :ids);
CALL run('ana', 'list_device', '{"status": "Offline"}', :ids);
CALL run('ana', 'list_ticket', '{"organization": "globex"}', :ids);
CALL run('ana', 'list_ticket', '{"organization": "initech"}', :ids);
CALL run('ana', 'list_ticket', '{"organization": " ", "status": ""}', :ids);
CALL run('ana', 'list_ticket', '{"max_count": 3}', '$.more');
CALL run('ana', 'list_ticket', '{"max_count": 4}', '$.more');

-- The built-in kinds. People are seen from where they have access.
SELECT wisp.put_person('gil', 'northwind', 'Gil', '{"permissions": ["*"], "organizations": ["globex"]}'),
	wisp.put_person('sid', 'northwind', 'Sid', '{"permissions": ["*"], "organizations": {"acme": ["paris"]}}');
CALL run('ana', 'list_organization', path => :ids);
CALL run('gil', 'list_organization');
CALL run('gil', 'get_organization', '{"id": "acme"}');
CALL run('sid', 'list_organization', path => :ids);
CALL run('ana', 'list_user', path => :ids);
CALL run('gil', 'list_user', path => :ids);
CALL run('ana', 'get_user', '{"id": "cleo"}');
CALL run('ana', 'get_user', '{"id": "zoe"}');
CALL run('cleo', 'list_user');
SELECT attempt($$SELECT wisp.start_task('service_recovery',
	'{"device_id": "acme-web", "service": "nginx"}')$$, 'ana') AS task \gset
CALL run('dev', 'get_task', jsonb_build_object('id', :'task'), '$.label');
CALL run('gil', 'get_task', jsonb_build_object('id', :'task'));
CALL run('sid', 'list_task', path => :ids);

-- Quoted names, uuid and bigint keys, a domain, more columns, and a url.
SELECT wisp.put_organization('42', 'northwind', 'By number'),
	wisp.put_organization('042', 'contoso', 'Not that number');
SET ROLE app_admin;
CREATE DOMAIN app.org AS bigint;
CREATE TABLE app."Sales Quotes" ("Id" uuid PRIMARY KEY, "Org Id" app.org, "order" text,
	total numeric, tags text[], margin numeric);
INSERT INTO app."Sales Quotes" VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 42, 'Racks', 9.5, '{a}', 3);
SELECT wisp.register_kind(' Quote', 'app."Sales Quotes"', 'Id', 'ORDER', 'Quotes:Read', '"Org Id"',
	columns => '{total, tags}', url => '/quotes/{id}', enable_row_security => true);
SELECT has_column_privilege('wisp_agent', 'app."Sales Quotes"', 'margin', 'SELECT');
SET ROLE app_server;
CALL run('ana', 'get_quote', '{"id": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}');
CALL run('zoe', 'list_quote', path => :ids);

-- Partner, owner and deleted columns.
SET ROLE app_admin;
CREATE TABLE app.drafts (partner varchar(20), id text, org_id text, author text, deleted_at date);
INSERT INTO app.drafts VALUES ('northwind', 'a/b c', 'acme', 'ana', NULL), ('northwind', 'bens', 'acme', 'ben', NULL),
	('northwind', 'gone', 'acme', 'ana', '2020-01-01'), ('contoso', 'theirs', 'acme', 'ana', NULL),
	('northwind', 'nobodys', 'acme', NULL, NULL);
SELECT wisp.register_kind('draft', 'app.drafts', 'id', 'id', 'drafts:read', 'org_id', partner_column => 'partner',
	owner_column => 'author', deleted_column => 'deleted_at', url => '/drafts/{id}', enable_row_security => true);
SET ROLE app_server;
CALL run('ana', 'list_draft', path => '$.records[*].url');
CALL run('ben', 'list_draft', path => :ids);
CALL run('ana', 'get_draft', '{"id": "gone"}');

-- A child is where its parent is, through any number of generations.
SET ROLE app_admin;
CREATE TABLE app.disks (id int PRIMARY KEY, device text, removed boolean);
CREATE TABLE app.volumes (id smallint PRIMARY KEY, disk bigint);
INSERT INTO app.disks VALUES (1, 'acme-web', NULL), (2, 'acme-db', false), (3, 'initech-web', NULL),
	(4, NULL, NULL), (5, 'acme-web', true);
INSERT INTO app.volumes SELECT id + 10, id FROM app.disks;
SELECT wisp.register_kind('disk', 'app.disks', 'id', 'id', 'devices:read', deleted_column => 'removed',
	parent_kind => 'device', parent_column => 'device', enable_row_security => true);
SELECT wisp.register_kind('volume', 'app.volumes', 'id', 'id', 'devices:read',
	parent_kind => 'disk', parent_column => 'disk', enable_row_security => true);
SET ROLE app_server;
CALL run('ana', 'list_volume', path => :ids);
CALL run('dev', 'list_volume');
CALL run('dev', 'get_volume', '{"id": 12}');
CALL run('dev', 'get_volume', '{"id": 65547}');

-- It follows when the parent is registered again, here without sites.
SET ROLE app_admin;
SELECT wisp.register_kind('device', 'app.devices', 'id', 'hostname', 'devices:read', 'org_id');
SET ROLE app_server;
CALL run('dev', 'list_volume', path => :ids);
CALL run('cleo', 'list_volume', path => :ids);

-- A partitioned table, with a partition added later.
SET ROLE app_admin;
CREATE TABLE app.alerts (id int, org_id text) PARTITION BY LIST (org_id);
CREATE TABLE app.alerts_acme PARTITION OF app.alerts FOR VALUES IN ('acme');
SELECT wisp.register_kind('alert', 'app.alerts', 'id', 'id', 'tickets:read', 'org_id', enable_row_security => true);
CREATE TABLE app.alerts_rest PARTITION OF app.alerts DEFAULT;
INSERT INTO app.alerts VALUES (1, 'acme'), (2, 'globex'), (3, 'initech');
SET ROLE app_server;
CALL run('ana', 'list_alert', path => :ids);
CALL run('cleo', 'list_alert', path => :ids);
