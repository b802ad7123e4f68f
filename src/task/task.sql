-- Written only by task_store.c. task.h describes the columns.
CREATE TABLE wisp_private.task (
	id uuid PRIMARY KEY,
	grant_id uuid,
	action_id uuid,
	created_at timestamptz NOT NULL,
	deadline timestamptz NOT NULL,
	ended_at timestamptz,
	wait_ends_at timestamptz,
	next_try_at timestamptz,
	timer_at timestamptz,
	step integer NOT NULL,
	stage integer NOT NULL,
	tries integer NOT NULL,
	runs_singly boolean NOT NULL,
	quotes_action boolean NOT NULL,
	partner text COLLATE "C" NOT NULL,
	person text COLLATE "C" NOT NULL,
	within text COLLATE "C",
	state text NOT NULL,
	waiting_on text,
	signal_key text COLLATE "C",
	phase text,
	outcome text,
	stops_as text,
	recipe text COLLATE "C" NOT NULL,
	recipe_version text COLLATE "C" NOT NULL,
	agent text COLLATE "C" NOT NULL,
	needs wisp.reach NOT NULL,
	inputs jsonb NOT NULL,
	retries integer[],
	reason text,
	summary text
) WITH (fillfactor = 80);
CREATE INDEX task_partner ON wisp_private.task (partner, id);
CREATE INDEX task_parked ON wisp_private.task (partner, person) WHERE waiting_on IS NOT NULL;
CREATE INDEX task_signal ON wisp_private.task (partner, signal_key) WHERE signal_key IS NOT NULL;

CREATE TABLE wisp_private.task_record (
	task_id uuid,
	partner text COLLATE "C",
	kind text COLLATE "C",
	record_id text COLLATE "C",
	PRIMARY KEY (partner, kind, record_id, task_id)
);
CREATE INDEX task_record_task ON wisp_private.task_record (task_id);

-- A task that is about no record is in no organization, so only its own person sees it.
CREATE VIEW wisp.tasks WITH (security_barrier) AS
	SELECT t.id, t.state, t.phase, t.waiting_on,
		CASE WHEN t.ended_at IS NOT NULL THEN t.outcome END AS outcome,
		t.reason || coalesce(': ' || CASE WHEN t.quotes_action AND t.person = v.person
			THEN (SELECT reason FROM wisp.actions WHERE id = t.action_id) END, '') AS reason,
		t.summary, t.recipe, t.recipe_version, t.inputs, t.agent AS handled_by,
		(SELECT name FROM wisp_private.person
			WHERE (partner, id) = (t.partner, t.person)) AS done_for,
		t.partner, t.person, t.grant_id, t.action_id, t.created_at, t.deadline, t.ended_at
	FROM wisp_private.viewer() v, wisp_private.task t
	WHERE t.partner = wisp.current_partner()
		AND wisp_private.covers(v.reach, v.within, t.needs, t.within)
		AND (t.needs <> '[]' OR t.person = v.person AND wisp_private.allows_somewhere(v.reach,
			'ai_agents:read')
			AND (v.grant_id IS NULL OR t.grant_id = v.grant_id));
COMMENT ON VIEW wisp.tasks IS 'the tasks that the acting person may read';

-- Without the reason, which can quote a tool that ran with a wider reach than the reader's.
CREATE VIEW wisp_private.task_records AS
	SELECT id, recipe, state, phase, waiting_on, outcome, summary, created_at FROM wisp.tasks;

INSERT INTO wisp_private.kind (name, shipped, relation, permission, id_column, label_column,
	status_column, columns)
VALUES ('task', true, 'wisp_private.task_records', 'ai_agents:read', 'id', 'recipe', 'state',
	'{phase, waiting_on, outcome, summary, created_at}');

CREATE FUNCTION wisp.start_task(recipe text, inputs jsonb DEFAULT '{}',
		grant_id uuid DEFAULT NULL, idempotency_key text DEFAULT NULL) RETURNS uuid
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_start_task';
COMMENT ON FUNCTION wisp.start_task IS 'starts a task from a recipe';

CREATE FUNCTION wisp.cancel_task(task_id uuid) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_cancel_task';
COMMENT ON FUNCTION wisp.cancel_task IS 'cancels a task, and returns its state';

CREATE FUNCTION wisp.task(task_id uuid) RETURNS jsonb
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_task';
COMMENT ON FUNCTION wisp.task IS 'the whole record of a task';

CREATE FUNCTION wisp.tasks_for(kind text, id text)
	RETURNS TABLE (id uuid, state text, phase text, waiting_on text, outcome text, summary text,
		recipe text, handled_by text, done_for text, created_at timestamptz, ended_at timestamptz)
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_tasks_for';
COMMENT ON FUNCTION wisp.tasks_for IS 'the tasks about one record, newest first';

GRANT SELECT ON wisp.tasks TO wisp_app;
GRANT EXECUTE ON FUNCTION wisp.start_task, wisp.cancel_task, wisp.task, wisp.tasks_for TO wisp_app;

