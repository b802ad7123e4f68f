CREATE TABLE wisp_private.person_grant (
	id uuid PRIMARY KEY,
	partner text COLLATE "C" NOT NULL,
	person text COLLATE "C" NOT NULL,
	organization text COLLATE "C", -- none for a partner-wide grant
	is_live boolean NOT NULL DEFAULT true,
	created_at timestamptz NOT NULL,
	refreshed_at timestamptz NOT NULL,
	expires_at timestamptz NOT NULL,
	revoked_at timestamptz,
	pause_reasons text[] NOT NULL DEFAULT '{}',
	daily_cents numeric, -- none for the plan's default
	snapshot wisp.reach NOT NULL
);
CREATE UNIQUE INDEX person_grant_scope ON wisp_private.person_grant (partner, person, organization)
	NULLS NOT DISTINCT WHERE is_live;
CREATE INDEX person_grant_person ON wisp_private.person_grant (partner, person);

CREATE VIEW wisp.grants WITH (security_barrier) AS
	SELECT g.id, g.partner, g.person, g.organization, s.state,
		CASE WHEN s.state = 'paused' THEN g.pause_reasons[1] END AS pause_reason,
		CASE WHEN s.state = 'paused' THEN g.pause_reasons ELSE '{}' END AS pause_reasons,
		g.snapshot,
		coalesce(least(coalesce(g.daily_cents, plan.daily_cents), plan.max_daily_cents), 0)
			AS daily_cents,
		coalesce(plan.max_daily_cents, 0) AS max_daily_cents,
		g.created_at, g.refreshed_at, g.expires_at, g.revoked_at
	FROM wisp_private.viewer() v
	CROSS JOIN wisp_private.person_grant g
	LEFT JOIN wisp_private.partner ON partner.id = g.partner
	LEFT JOIN wisp_private.plans plan ON plan.name = partner.plan
	CROSS JOIN LATERAL (SELECT CASE
		WHEN g.revoked_at IS NOT NULL THEN 'revoked'
		WHEN NOT g.is_live OR g.expires_at <= wisp_private.now() THEN 'expired'
		WHEN g.pause_reasons <> '{}' THEN 'paused'
		ELSE 'active' END) s (state)
	WHERE g.partner = wisp.current_partner()
		AND (v.is_admin OR g.person = v.person AND (v.within IS NULL OR g.organization = v.within));
COMMENT ON VIEW wisp.grants IS 'the acting person''s grants; for an administrator, the partner''s';

CREATE FUNCTION wisp.create_grant(organization text DEFAULT NULL) RETURNS uuid
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_create_grant';
COMMENT ON FUNCTION wisp.create_grant IS 'puts Wisp to work for the acting person';

CREATE FUNCTION wisp.refresh_grant(grant_id uuid) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_refresh_grant';
COMMENT ON FUNCTION wisp.refresh_grant IS 'takes a new snapshot, and renews the 90 days';

CREATE FUNCTION wisp.pause_grant(grant_id uuid) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_pause_grant';
COMMENT ON FUNCTION wisp.pause_grant IS 'pauses a grant until its person resumes it';

CREATE FUNCTION wisp.resume_grant(grant_id uuid) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_resume_grant';
COMMENT ON FUNCTION wisp.resume_grant IS 'lifts the pauses that a person can lift';

CREATE FUNCTION wisp.revoke_grant(grant_id uuid) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_revoke_grant';
COMMENT ON FUNCTION wisp.revoke_grant IS 'ends a grant, and the work under it';

CREATE FUNCTION wisp.set_budget(grant_id uuid, cents numeric) RETURNS numeric
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_set_budget';
COMMENT ON FUNCTION wisp.set_budget IS 'sets the daily budget of a grant';

GRANT SELECT ON wisp.grants TO wisp_app;
GRANT EXECUTE ON FUNCTION wisp.create_grant, wisp.refresh_grant, wisp.pause_grant,
	wisp.resume_grant, wisp.revoke_grant, wisp.set_budget TO wisp_app;

