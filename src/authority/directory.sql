CREATE FUNCTION wisp_private.as_reach(bytes bytea) RETURNS wisp.reach
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteasend';

CREATE TABLE wisp_private.plan (
	name text COLLATE "C",
	shipped boolean DEFAULT false,
	includes_wisp boolean NOT NULL,
	daily_cents numeric NOT NULL,
	ceiling_cents numeric,
	PRIMARY KEY (name, shipped)
);
INSERT INTO wisp_private.plan (name, shipped, includes_wisp, daily_cents) VALUES
	('free', true, false, 0),
	('pro', true, true, 200),
	('enterprise', true, true, 500),
	('unlimited', true, true, 1000);

CREATE VIEW wisp_private.plans AS
	SELECT DISTINCT ON (name) name, includes_wisp, daily_cents,
		least(ceiling_cents, 5 * daily_cents) AS max_daily_cents
	FROM wisp_private.plan ORDER BY name, shipped;

-- No table of ours has a foreign key: a parallel restore loads them in any order.
CREATE TABLE wisp_private.partner (
	id text COLLATE "C" PRIMARY KEY,
	name text NOT NULL,
	plan text COLLATE "C" NOT NULL,
	daily_cents numeric,
	enabled boolean NOT NULL DEFAULT true
);

CREATE TABLE wisp_private.organization (
	partner text COLLATE "C",
	id text COLLATE "C",
	name text NOT NULL,
	remote_control_verified boolean NOT NULL,
	exclusive_id text COLLATE "C" UNIQUE, -- the id again, while some kind names no partner
	PRIMARY KEY (partner, id)
);
CREATE INDEX organization_id ON wisp_private.organization (id);

CREATE TABLE wisp_private.person (
	revision bigint NOT NULL, -- see authority.c
	access_epoch bigint NOT NULL, -- the revision in which their reach last lost something
	partner text COLLATE "C",
	id text COLLATE "C",
	name text NOT NULL,
	is_admin boolean NOT NULL,
	suspended boolean NOT NULL,
	mfa_enrolled boolean NOT NULL,
	timezone text NOT NULL,
	reach wisp.reach NOT NULL,
	PRIMARY KEY (partner, id)
) WITH (fillfactor = 80);
CREATE INDEX person_id ON wisp_private.person (id, partner);

CREATE FUNCTION wisp.put_plan(name text, includes_wisp boolean, daily_cents numeric,
		ceiling_cents numeric DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_put_plan';
COMMENT ON FUNCTION wisp.put_plan IS 'adds or changes a plan';

CREATE FUNCTION wisp.drop_plan(name text) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_drop_plan';
COMMENT ON FUNCTION wisp.drop_plan IS 'drops a plan, and pauses the grants of partners on it';

CREATE FUNCTION wisp.put_partner(id text, name text DEFAULT NULL, plan text DEFAULT NULL,
		daily_cents numeric DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_put_partner';
COMMENT ON FUNCTION wisp.put_partner IS 'adds or changes a partner';

CREATE FUNCTION wisp.put_organization(id text, partner text, name text DEFAULT NULL,
		remote_control_verified boolean DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_put_organization';
COMMENT ON FUNCTION wisp.put_organization IS 'adds or changes an organization';

CREATE FUNCTION wisp.put_person(id text, partner text, name text DEFAULT NULL,
		reach wisp.reach DEFAULT NULL, is_admin boolean DEFAULT NULL,
		suspended boolean DEFAULT NULL, mfa_enrolled boolean DEFAULT NULL,
		timezone text DEFAULT NULL) RETURNS text
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_put_person';
COMMENT ON FUNCTION wisp.put_person IS 'adds or changes a person';

CREATE FUNCTION wisp.sync_directory(partner text, organizations jsonb, people jsonb)
	RETURNS integer
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_sync_directory';
COMMENT ON FUNCTION wisp.sync_directory IS
	'puts the listed organizations and people, drops the rest, and counts those dropped';

CREATE FUNCTION wisp.drop_partner(id text) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_drop_partner';
COMMENT ON FUNCTION wisp.drop_partner IS 'drops a partner with its organizations and people';

CREATE FUNCTION wisp.drop_organization(id text, partner text DEFAULT NULL) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_drop_organization';
COMMENT ON FUNCTION wisp.drop_organization IS 'drops an organization, and takes it out of grants';

CREATE FUNCTION wisp.drop_person(id text, partner text DEFAULT NULL) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_drop_person';
COMMENT ON FUNCTION wisp.drop_person IS 'drops a person, and ends their grants and work';

CREATE FUNCTION wisp.set_partner_enabled(enabled boolean) RETURNS boolean
	LANGUAGE c SECURITY DEFINER SET search_path = pg_catalog, pg_temp
	AS 'MODULE_PATHNAME', 'wisp_set_partner_enabled';
COMMENT ON FUNCTION wisp.set_partner_enabled IS 'turns Wisp on or off for the acting partner';

GRANT EXECUTE ON FUNCTION wisp.put_plan, wisp.drop_plan TO wisp_admin;
GRANT EXECUTE ON FUNCTION wisp.put_partner, wisp.put_organization, wisp.put_person,
	wisp.sync_directory, wisp.drop_partner, wisp.drop_organization, wisp.drop_person,
	wisp.set_partner_enabled TO wisp_app;

