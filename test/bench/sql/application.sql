-- The application around pg_wisp: a kind, and tools of each tier. The recipes are in lib/estate.js.

CREATE TABLE app.devices (
  id bigint PRIMARY KEY,
  org_id bigint NOT NULL,
  name text NOT NULL,
  touches integer NOT NULL DEFAULT 0
);
CREATE INDEX ON app.devices (org_id);

CREATE FUNCTION app.touch(device_id bigint, n integer) RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
  UPDATE app.devices SET touches = touches + 1 WHERE id = device_id;
  RETURN n + 1;
END $$;

SELECT wisp.register_kind(name => 'device', relation => 'app.devices', id_column => 'id',
  label_column => 'name', organization_column => 'org_id', permission => 'devices:read',
  enable_row_security => true);
GRANT SELECT (touches), UPDATE (touches) ON app.devices TO wisp_agent;

CREATE TABLE app.readings (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  org_id bigint NOT NULL,
  value integer NOT NULL
);

CREATE FUNCTION app.add_reading(n integer) RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO app.readings (org_id, value) VALUES (n % 10 + 1, n);
  RETURN n + 1;
END $$;

SELECT wisp.register_kind(name => 'reading', relation => 'app.readings', id_column => 'id',
  label_column => 'value', organization_column => 'org_id', permission => 'devices:read',
  enable_row_security => true);
GRANT INSERT ON app.readings TO wisp_agent;

SELECT wisp.register_tool(name => 'add_reading', description => 'Store a reading.', tier => 2,
  permission => 'devices:write', handler => 'app.add_reading', targets => '{}');
SELECT wisp.register_tool(name => 'step', description => 'Add one.', tier => 1,
  permission => 'devices:read', handler => 'app.step', targets => '{}');
SELECT wisp.register_tool(name => 'stamp', description => 'Read the clock.', tier => 1,
  permission => 'devices:read', handler => 'app.stamp', targets => '{}');
SELECT wisp.register_tool(name => 'touch', description => 'Change a device.', tier => 2,
  permission => 'devices:write', handler => 'app.touch', targets => '{"device_id": "device"}');
SELECT wisp.register_tool(name => 'ask_to_touch', description => 'Change a device.', tier => 3,
  approval => 'supervised', permission => 'devices:write', handler => 'app.touch',
  targets => '{"device_id": "device"}');

-- A task's channel is named by its id, so only a function can start and listen in one round trip.
CREATE FUNCTION app.start_and_listen(recipe text, inputs jsonb, grant_id uuid) RETURNS uuid
LANGUAGE plpgsql AS $$
DECLARE
  task uuid := wisp.start_task(recipe => recipe, inputs => inputs, grant_id => grant_id);
BEGIN
  EXECUTE format('LISTEN %I', task);
  RETURN task;
END $$;

GRANT USAGE ON SCHEMA app TO wisp_bench_app;
