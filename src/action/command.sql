-- Hints that a command may be waiting for an executor.
CREATE TABLE wisp_private.offer (
	id uuid PRIMARY KEY,
	partner text COLLATE "C" NOT NULL,
	tool text COLLATE "C" NOT NULL,
	route text COLLATE "C"
) WITH (vacuum_truncate = off);
CREATE INDEX offer_route ON wisp_private.offer (route, id);

CREATE TABLE wisp_private.attachment (
	action_id uuid PRIMARY KEY,
	created_at timestamptz NOT NULL,
	partner text COLLATE "C" NOT NULL,
	media_type text NOT NULL,
	content bytea NOT NULL
);
CREATE INDEX attachment_age ON wisp_private.attachment (created_at);

CREATE VIEW wisp.attachments WITH (security_barrier) AS
	SELECT f.action_id AS id, f.action_id, f.media_type, f.content, f.created_at
	FROM wisp_private.attachment f
	WHERE f.partner = wisp.current_partner()
		AND f.created_at > wisp_private.now() - interval '24 hours'
		AND (SELECT result IS NOT NULL FROM wisp.actions WHERE id = f.action_id);
COMMENT ON VIEW wisp.attachments IS
	'what executors attached to the results that the acting person may see';

CREATE FUNCTION wisp.claim_commands(executor text, max_count integer DEFAULT 1,
		tools text[] DEFAULT NULL, routes text[] DEFAULT NULL)
	RETURNS TABLE (id uuid, lease uuid, tool text, arguments jsonb, partner text,
		organization text, route text, deadline timestamptz)
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_claim_commands';
COMMENT ON FUNCTION wisp.claim_commands IS 'hands commands to an executor, under a lease';

CREATE FUNCTION wisp.complete_command(id uuid, lease uuid, result jsonb,
		attachment bytea DEFAULT NULL, media_type text DEFAULT NULL) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_complete_command';
COMMENT ON FUNCTION wisp.complete_command IS 'records a success; false if it came too late';

CREATE FUNCTION wisp.fail_command(id uuid, lease uuid, error text) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_fail_command';
COMMENT ON FUNCTION wisp.fail_command IS 'records a failure; false if it came too late';

CREATE FUNCTION wisp.extend_lease(id uuid, lease uuid) RETURNS timestamptz
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_extend_lease';
COMMENT ON FUNCTION wisp.extend_lease IS 'gives the executor the tool''s timeout again';

CREATE FUNCTION wisp.release_command(id uuid, lease uuid) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_release_command';
COMMENT ON FUNCTION wisp.release_command IS 'hands back a command that was not sent';

GRANT SELECT ON wisp.attachments TO wisp_app;
GRANT EXECUTE ON FUNCTION wisp.claim_commands, wisp.complete_command, wisp.fail_command,
	wisp.extend_lease, wisp.release_command TO wisp_executor;

