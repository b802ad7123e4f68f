-- Written only by action_store.c. An approval is part of its action's row, and has the same id.
CREATE TABLE wisp_private.action (
	id uuid PRIMARY KEY,
	task_id uuid,
	grant_id uuid,
	lease uuid,
	created_at timestamptz NOT NULL,
	ended_at timestamptz,
	deadline timestamptz,
	approval_expires_at timestamptz,
	decided_at timestamptz,
	access_epoch bigint NOT NULL,
	claims integer NOT NULL,
	is_command boolean NOT NULL,
	arguments_quote_results boolean NOT NULL,
	result_is_about_targets boolean NOT NULL,
	partner text COLLATE "C" NOT NULL,
	person text COLLATE "C" NOT NULL,
	within text COLLATE "C",
	state text NOT NULL,
	approval_state text,
	agent text COLLATE "C",
	tool text COLLATE "C" NOT NULL,
	step text COLLATE "C",
	needs wisp.reach NOT NULL, -- the tool's permission over the targets
	arguments jsonb NOT NULL,
	result jsonb,
	reason text,
	route text COLLATE "C",
	executor text,
	approval text,
	digest text,
	summary text,
	target_labels text[],
	decider_needs wisp.reach,
	decided_by text COLLATE "C"
);
CREATE INDEX action_task ON wisp_private.action (partner, task_id);
CREATE INDEX action_live ON wisp_private.action (partner, person) WHERE ended_at IS NULL;
CREATE INDEX action_approval ON wisp_private.action (partner, approval_state)
	WHERE approval_state IS NOT NULL;

CREATE TABLE wisp_private.idempotency_key (
	subject uuid NOT NULL UNIQUE,
	partner text COLLATE "C",
	person text COLLATE "C",
	scope text COLLATE "C",
	key text COLLATE "C",
	request text NOT NULL, -- a digest
	PRIMARY KEY (partner, person, scope, key)
);

CREATE FUNCTION wisp_private.covers(reach wisp.reach, within text, needs wisp.reach,
		work_within text) RETURNS boolean
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wisp_viewer_covers';

-- People see their own actions. They see another's if they could approve it, or if it is a task's
-- and they may both read tasks and use the tool where its targets are.
--
-- A handler's result or error can show anything that was in reach when it ran, and so can arguments
-- that quote a result. Those are for the action's own person, while they have lost no access.
CREATE VIEW wisp.actions WITH (security_barrier) AS
	SELECT a.id,
		CASE WHEN a.state IN ('pending_approval', 'queued') AND a.claims = 0
			AND a.deadline <= wisp_private.now() THEN 'expired' ELSE a.state END AS state,
		a.tool, CASE WHEN sees.everything OR NOT a.arguments_quote_results THEN a.arguments END
			AS arguments,
		CASE WHEN sees.answer THEN a.result END AS result,
		CASE WHEN sees.answer OR a.state NOT IN ('failed', 'denied')
			OR a.state = 'denied' AND s.is_own THEN a.reason END AS reason,
		a.task_id, a.step, NULL::uuid AS run_id, a.grant_id, a.partner, a.person, a.agent,
		a.executor, a.created_at, a.ended_at
	FROM wisp_private.viewer() v, wisp_private.action a, LATERAL (
		SELECT a.person = v.person, wisp_private.covers(v.reach, v.within, a.needs, a.within),
			a.access_epoch = v.access_epoch AND (v.within IS NULL OR v.within = a.within) IS TRUE
	) s (is_own, is_covered, is_undiminished), LATERAL (
		SELECT s.is_covered AND s.is_own AND s.is_undiminished,
			s.is_covered AND (a.result_is_about_targets OR s.is_own AND s.is_undiminished)
	) sees (everything, answer)
	WHERE a.partner = wisp.current_partner() AND CASE
		WHEN s.is_own THEN v.within IS NULL OR s.is_covered
		WHEN a.approval = 'four_eyes' AND v.reach @> a.decider_needs THEN true
		ELSE a.task_id IS NOT NULL AND a.needs <> '[]' AND s.is_covered
			AND wisp_private.allows_throughout(v.reach, 'ai_agents:read', a.needs) END;
COMMENT ON VIEW wisp.actions IS 'the tool calls that the acting person may see';

-- In two parts, so that asking for the pending ones does not read the history.
CREATE VIEW wisp.approvals WITH (security_barrier) AS
	SELECT a.id, a.shown_state AS state, a.id AS action_id, a.task_id, a.approval, a.tool,
		a.arguments, a.digest, a.summary, a.person AS requester,
		(SELECT name FROM wisp_private.person WHERE (partner, id) = (a.partner, a.person))
			AS requester_name,
		a.target_labels, NULL::jsonb AS preview, a.approval_expires_at AS expires_at,
		a.shown_state = 'pending' AND (a.person = v.person) = (a.approval = 'supervised')
			AS can_decide,
		a.decided_by, a.decided_at, CASE WHEN a.approval_state <> 'approved' THEN a.reason END
			AS reason,
		a.created_at
	FROM wisp_private.viewer() v, (
		SELECT *, 'pending' AS shown_state FROM wisp_private.action
		WHERE approval_state = 'pending' AND approval_expires_at > wisp_private.now()
		UNION ALL
		SELECT *, 'expired' FROM wisp_private.action
		WHERE approval_state = 'pending' AND approval_expires_at <= wisp_private.now()
		UNION ALL
		SELECT *, approval_state FROM wisp_private.action
		WHERE approval_state IN ('approved', 'rejected', 'expired', 'cancelled')
	) a
	WHERE a.partner = wisp.current_partner() AND CASE
		WHEN a.person = v.person THEN wisp_private.covers(v.reach, v.within, a.needs, a.within)
		ELSE a.approval = 'four_eyes' AND v.reach @> a.decider_needs END;
COMMENT ON VIEW wisp.approvals IS 'the approvals that the acting person asked for or may decide';

CREATE FUNCTION wisp.call_tool(name text, arguments jsonb DEFAULT '{}', grant_id uuid DEFAULT NULL,
		idempotency_key text DEFAULT NULL) RETURNS uuid
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_call_tool';
COMMENT ON FUNCTION wisp.call_tool IS 'proposes a call to the gate, and returns its action';

CREATE FUNCTION wisp.explain_call(name text, arguments jsonb DEFAULT '{}',
		grant_id uuid DEFAULT NULL) RETURNS TABLE (check_name text, ok boolean, detail text)
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_explain_call';
COMMENT ON FUNCTION wisp.explain_call IS 'what the gate would say, up to the first refusal';

CREATE FUNCTION wisp.approve(approval_id uuid, digest text) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_approve';
COMMENT ON FUNCTION wisp.approve IS 'approves one exact call';

CREATE FUNCTION wisp.reject(approval_id uuid, reason text DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_reject';
COMMENT ON FUNCTION wisp.reject IS 'rejects a call';

CREATE FUNCTION wisp.cancel_action(action_id uuid) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_cancel_action';
COMMENT ON FUNCTION wisp.cancel_action IS 'withdraws a call that has not taken effect';

CREATE FUNCTION wisp.resolve_action(action_id uuid, took_effect boolean) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_resolve_action';
COMMENT ON FUNCTION wisp.resolve_action IS 'settles an uncertain action';

GRANT SELECT ON wisp.actions, wisp.approvals TO wisp_app;
GRANT EXECUTE ON FUNCTION wisp.call_tool, wisp.explain_call, wisp.approve, wisp.reject,
	wisp.cancel_action, wisp.resolve_action, wisp_private.covers TO wisp_app;

