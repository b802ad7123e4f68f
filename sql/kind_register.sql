-- Registering and dropping kinds, and what that does to the application's tables.
\i test/lib/estate.sql
\i test/lib/calls.sql
\set policies 'SELECT string_agg(policyname, '' '' ORDER BY policyname) FROM pg_policies WHERE tablename = ''notes'''
\set readable 'SELECT string_agg(attname, '' '' ORDER BY attnum) FROM pg_attribute WHERE attrelid = ''app.notes''::regclass AND attnum > 0 AND has_column_privilege(''wisp_agent'', attrelid, attnum, ''SELECT'')'
CREATE ROLE other_admin IN ROLE wisp_admin;
CREATE SCHEMA other AUTHORIZATION other_admin;
GRANT USAGE, CREATE ON SCHEMA app TO other_admin;
CREATE ROLE operator IN ROLE app_admin, app_server;
SET ROLE operator;
CREATE TABLE app.notes (id int PRIMARY KEY, org_id text, body text, pinned boolean, secret text, score real);
INSERT INTO app.notes (id, org_id, body) VALUES (1, 'acme', 'One'), (2, 'globex', 'Two'), (3, 'initech', 'Three');
GRANT SELECT ON app.notes TO app_server;
CREATE VIEW app.note_view AS SELECT * FROM app.notes;
CREATE TEMP TABLE scratch (id int, org_id text);

-- Bad definitions, which leave nothing behind.
SELECT attempt('SELECT wisp.register_kind(' || arguments || ')') FROM unnest(ARRAY[
	$$'note', 'app.notes', 'id', 'body', 'notes:read', 'org_id'$$,
	$$'a note', 'app.notes', 'id', 'body', 'notes:read', 'org_id'$$,
	$$repeat('n', 60), 'app.notes', 'id', 'body', 'notes:read', 'org_id'$$,
	$$'user', 'app.notes', 'id', 'body', 'notes:read', 'org_id'$$,
	$$'note', 'app.note_view', 'id', 'body', 'notes:read', 'org_id'$$,
	$$'note', 'scratch', 'id', 'id', 'notes:read', 'org_id'$$,
	$$'note', 'app.tickets', 'id', 'id', 'notes:read', 'org_id'$$,
	$$'note', 'app.notes', 'id', 'title', 'notes:read', 'org_id'$$,
	$$'note', 'app.notes', 'ctid', 'body', 'notes:read', 'org_id'$$,
	$$'note', 'app.notes', 'score', 'body', 'notes:read', 'org_id'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes', 'org_id'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes:read'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes:read', 'org_id', columns => '{nope}'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes:read', 'org_id', columns => '{NULL}'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes:read', parent_kind => 'ticket'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes:read', parent_kind => 'nope', parent_column => 'id'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes:read', parent_kind => 'user', parent_column => 'id'$$,
	$$'note', 'app.notes', 'id', 'body', 'notes:read', parent_kind => 'device', parent_column => 'id',
		enable_row_security => true$$,
	$$'ticket', 'app.tickets', 'id', 'id', 'notes:read', parent_kind => 'ticket', parent_column => 'id'$$
]) arguments;
:policies;
:readable;
DROP VIEW app.note_view;

-- A child must name the partner where its parent's ids could be any partner's.
CREATE TABLE app.folders (partner text, id int, org_id text, PRIMARY KEY (partner, id));
SELECT wisp.register_kind('folder', 'app.folders', 'id', 'id', 'notes:read', 'org_id',
	partner_column => 'partner', enable_row_security => true);
SELECT attempt($$SELECT wisp.register_kind('note', 'app.notes', 'id', 'body', 'notes:read',
	parent_kind => 'folder', parent_column => 'id', enable_row_security => true)$$);
CREATE TABLE app.pages (partner text, id int, folder int);
INSERT INTO app.folders VALUES ('northwind', 1, 'acme'), ('contoso', 1, 'initech');
INSERT INTO app.pages VALUES ('northwind', 1, 1), ('contoso', 2, 1);
\set page 'SELECT attempt($$SELECT wisp.register_kind(''page'', ''app.pages'', ''id'', ''id'', ''notes:read'', partner_column => ''partner'', parent_kind => ''folder'', parent_column => ''folder'', enable_row_security => true)$$)'
:page;
CALL run('zoe', 'list_page', path => :ids);

-- And the organization, where they could be any organization's.
ALTER TABLE app.folders DROP CONSTRAINT folders_pkey, ADD PRIMARY KEY (org_id, id);
:page;

-- Row security is enabled only when asked, and other users still see every row.
\set register 'SELECT wisp.register_kind(''note'', ''app.notes'', ''id'', ''body'', ''tickets:read'', ''org_id'''
:register, columns => '{pinned, secret}', enable_row_security => true);
:policies;
:readable;
SET ROLE app_server;
SELECT count(*) FROM app.notes;

-- Outside a tool, wisp_agent sees none.
SET ROLE wisp_agent;
SELECT count(id) FROM app.notes;
SET ROLE operator;

-- Registering again replaces the definition, even one that has lost a column.
ALTER TABLE app.notes DROP COLUMN pinned;
CALL run('ana', 'list_note');
:register);
:readable;
CALL run('ana', 'list_note', path => :ids);

-- A table that is altered or replaced is closed until it is registered again.
ALTER TABLE app.notes RENAME body TO text;
CALL run('ana', 'get_note', '{"id": 1}');
ALTER TABLE app.notes RENAME text TO body;
CALL run('ana', 'get_note', '{"id": 1}', '$.label');
ALTER TABLE app.notes DISABLE ROW LEVEL SECURITY;
CALL run('ana', 'list_note');
ALTER TABLE app.notes ENABLE ROW LEVEL SECURITY;
DROP POLICY wisp_select ON app.notes;
CALL run('ana', 'list_note');
:register);
ALTER TABLE app.notes RENAME TO old_notes;
CALL run('ana', 'list_note');
CREATE TABLE app.notes AS SELECT * FROM app.old_notes;
GRANT SELECT ON app.notes TO app_server, wisp_agent;
CALL run('ana', 'list_note');

-- Where the application has row security of its own, its users keep their limits.
ALTER TABLE app.notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON app.notes TO app_server USING (id = 3);
:register);
:policies;
CALL run('ana', 'list_note', path => :ids);
SET ROLE app_server;
SELECT id FROM app.notes;
SET ROLE operator;

-- Its permissive policies cannot widen a reach, and its restrictive ones narrow it.
CREATE POLICY wide ON app.notes USING (true);
CALL run('cleo', 'list_note', path => :ids);
CREATE POLICY narrow ON app.notes AS RESTRICTIVE USING (id <> 1);
CALL run('ana', 'list_note', path => :ids);

-- An administrator has no say over another's table.
SET ROLE other_admin;
CREATE TABLE other.notes (id int, org_id text);
SELECT attempt('SELECT wisp.' || call) FROM unnest(ARRAY[
	$$register_kind('mine', 'app.old_notes', 'id', 'id', 'notes:read', 'org_id')$$,
	$$register_kind('note', 'other.notes', 'id', 'id', 'notes:read', 'org_id', enable_row_security => true)$$,
	$$drop_kind('note')$$, $$allow_table('app.notes')$$, $$disallow_table('app.notes')$$,
	$$allow_table('pg_authid')$$]) call;
SET ROLE operator;

-- Dropping ends the kind's waiting calls, and takes back the policies and privileges.
BEGIN;
SELECT attempt($$SELECT wisp.call_tool('list_note')$$, 'ana') AS action \gset
SELECT wisp.drop_kind('note'), wisp.drop_kind('note');
SELECT state, reason FROM wisp.actions WHERE id = :'action';
COMMIT;
:policies;
:readable;
SELECT attempt($$SELECT wisp.call_tool('list_note')$$, 'ana');
SELECT attempt($$SELECT wisp.drop_kind('organization')$$);

-- A parent stays while it has a child. A kind whose table is gone can be dropped.
SELECT wisp.register_kind('note', 'app.notes', 'id', 'body', 'tickets:read',
	parent_kind => 'ticket', parent_column => 'id');
SELECT attempt($$SELECT wisp.drop_kind('ticket')$$);
DROP TABLE app.notes;
CALL run('ana', 'list_note');
SELECT wisp.drop_kind('note'), wisp.drop_kind('ticket');
