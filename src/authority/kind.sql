-- Tables and functions are stored by name: a column of a reg* type would break pg_upgrade.
CREATE TABLE wisp_private.kind (
	name text COLLATE "C" PRIMARY KEY,
	shipped boolean NOT NULL DEFAULT false,
	relation text NOT NULL,
	permission text NOT NULL,
	names_partner boolean NOT NULL DEFAULT true, -- by a column, or through its parent
	id_column text NOT NULL,
	label_column text NOT NULL,
	organization_column text,
	partner_column text,
	site_column text,
	status_column text,
	deleted_column text,
	owner_column text,
	parent_kind text COLLATE "C",
	parent_column text,
	url text,
	columns text[] NOT NULL DEFAULT '{}'
);

CREATE TABLE wisp_private.allowed_table (relation text COLLATE "C" PRIMARY KEY);

CREATE FUNCTION wisp.register_kind(name text, relation regclass, id_column text, label_column text,
		permission text, organization_column text DEFAULT NULL, partner_column text DEFAULT NULL,
		site_column text DEFAULT NULL, status_column text DEFAULT NULL,
		deleted_column text DEFAULT NULL, owner_column text DEFAULT NULL,
		parent_kind text DEFAULT NULL, parent_column text DEFAULT NULL, url text DEFAULT NULL,
		columns text[] DEFAULT NULL, enable_row_security boolean DEFAULT false) RETURNS text
	LANGUAGE c SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'wisp_register_kind';
COMMENT ON FUNCTION wisp.register_kind IS 'makes a table a kind of record that Wisp may read';

CREATE FUNCTION wisp.drop_kind(name text) RETURNS boolean
	LANGUAGE c SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'wisp_drop_kind';
COMMENT ON FUNCTION wisp.drop_kind IS 'drops a kind, and closes its table to tools';

CREATE FUNCTION wisp.allow_table(relation regclass) RETURNS boolean
	LANGUAGE c SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'wisp_allow_table';
COMMENT ON FUNCTION wisp.allow_table IS 'lets tools use a table that no reach guards';

CREATE FUNCTION wisp.disallow_table(relation regclass) RETURNS boolean
	LANGUAGE c SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'wisp_disallow_table';
COMMENT ON FUNCTION wisp.disallow_table IS 'undoes allow_table';

GRANT EXECUTE ON FUNCTION wisp.register_kind, wisp.drop_kind, wisp.allow_table, wisp.disallow_table
	TO wisp_admin;

-- Policies on the application's tables call these, so their signatures are in every dump.
-- A sample is a NULL of the column's type.
CREATE FUNCTION wisp.reachable_organizations(sample anyelement, permission text, whole_only boolean)
	RETURNS anyarray
	LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'wisp_reachable_organizations';
COMMENT ON FUNCTION wisp.reachable_organizations IS 'for policies: the organizations in reach';

CREATE FUNCTION wisp.reachable_sites(organization_sample anyelement, site_sample anycompatible,
		permission text) RETURNS TABLE (organization anyelement, site anycompatible)
	LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 100 AS 'MODULE_PATHNAME', 'wisp_reachable_sites';
COMMENT ON FUNCTION wisp.reachable_sites IS
	'for policies: the sites of organizations partly in reach';

CREATE FUNCTION wisp.reachable_without_sites(permission text) RETURNS boolean
	LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'wisp_reachable_without_sites';
COMMENT ON FUNCTION wisp.reachable_without_sites IS 'for policies: whether none is partly in reach';

CREATE FUNCTION wisp_private.fit_to_sites(request internal) RETURNS internal
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'wisp_fit_to_sites';

CREATE FUNCTION wisp.reachable_site(condition boolean, permission text, id anyelement,
		site anycompatible) RETURNS boolean
	LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT wisp_private.fit_to_sites
	AS 'MODULE_PATHNAME', 'wisp_reachable_site';
COMMENT ON FUNCTION wisp.reachable_site IS
	'for policies: a condition on sites, which the planner may improve';

CREATE FUNCTION wisp.reachable_partner(sample anyelement) RETURNS anyelement
	LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'wisp_reachable_partner';
COMMENT ON FUNCTION wisp.reachable_partner IS 'for policies: the partner that a tool runs for';

CREATE FUNCTION wisp.reachable_owner(sample anyelement) RETURNS anyelement
	LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'wisp_reachable_owner';
COMMENT ON FUNCTION wisp.reachable_owner IS 'for policies: the person that a tool runs for';

GRANT EXECUTE ON FUNCTION wisp.reachable_organizations, wisp.reachable_sites,
	wisp.reachable_without_sites, wisp.reachable_site, wisp.reachable_partner, wisp.reachable_owner
	TO wisp_agent;

-- The built-in kinds.
CREATE VIEW wisp_private.organization_records AS
	SELECT id, name, remote_control_verified FROM wisp_private.organization
	WHERE partner = wisp.current_partner()
		AND id IN (SELECT unnest(wisp.reachable_organizations(NULL::text, 'organizations:read',
			true)));

-- People belong to no organization, so one is seen from wherever they have any access.
CREATE VIEW wisp_private.user_records AS
	SELECT id, name, CASE WHEN suspended THEN 'suspended' ELSE 'active' END AS status, timezone
	FROM wisp_private.person
	WHERE partner = wisp.current_partner()
		AND reach & (SELECT jsonb_build_object('permissions', ARRAY['*'], 'organizations',
			wisp.reachable_organizations(NULL::text, 'users:read', true))::wisp.reach) <> '[]';

INSERT INTO wisp_private.kind (name, shipped, relation, permission, id_column, label_column,
	organization_column, status_column, columns) VALUES
	('organization', true, 'wisp_private.organization_records', 'organizations:read', 'id', 'name',
		'id', NULL, '{remote_control_verified}'),
	('user', true, 'wisp_private.user_records', 'users:read', 'id', 'name',
		NULL, 'status', '{timezone}');

