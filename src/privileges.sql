-- Rules that hold for every object, so that a new one cannot be left open by oversight.
DO $$
DECLARE
	roles CONSTANT regrole[] :=
		'{wisp_admin, wisp_app, wisp_executor, wisp_listener, wisp_monitor, wisp_agent}';
	object record;
BEGIN
	-- What these gave could not be told from what we mean to give.
	FOR object IN
		SELECT grantee::regrole AS role FROM pg_default_acl, aclexplode(defaclacl)
		WHERE pg_get_userbyid(defaclrole) = current_user AND defaclnamespace = 0
			AND defaclobjtype IN ('r', 'S', 'f', 'n') AND grantee = ANY (roles)
	LOOP
		RAISE object_not_in_prerequisite_state USING
			MESSAGE = format('default privileges would open pg_wisp to role "%s"', object.role),
			HINT = 'Revoke them, or limit them with ALTER DEFAULT PRIVILEGES IN SCHEMA.';
	END LOOP;

	FOR object IN
		SELECT oid::regclass AS name, relkind, EXISTS (
			SELECT FROM pg_attribute
				WHERE attrelid = c.oid AND attname = 'shipped') AS has_shipped_rows
		FROM pg_class c WHERE relnamespace = 'wisp_private'::regnamespace AND relkind IN ('r', 'S')
	LOOP
		-- With no policy, so that even pg_read_all_data sees nothing.
		IF object.relkind = 'r' THEN
			EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', object.name);
		END IF;
		PERFORM pg_extension_config_dump(object.name,
			CASE WHEN object.has_shipped_rows THEN 'WHERE NOT shipped' ELSE '' END);
	END LOOP;

	-- The database's default privileges may have opened our objects to roles of its own.
	FOR object IN
		SELECT DISTINCT kind, name, CASE grantee WHEN 0 THEN 'PUBLIC'
			ELSE grantee::regrole::text END AS role
		FROM (
			SELECT 'FUNCTION', oid::regprocedure::text, pronamespace, proowner,
				coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
			UNION ALL SELECT 'TABLE', oid::regclass::text, relnamespace, relowner, relacl
				FROM pg_class
			UNION ALL SELECT 'SCHEMA', nspname, oid, nspowner, nspacl FROM pg_namespace
		) objects (kind, name, schema, owner, privileges), aclexplode(privileges)
		WHERE schema IN ('wisp'::regnamespace, 'wisp_private'::regnamespace) AND grantee <> owner
			AND grantee <> ALL (roles)
	LOOP
		EXECUTE format('REVOKE ALL ON %s %s FROM %s', object.kind, object.name, object.role);
	END LOOP;

	-- They may as well have closed the reach type, which is everybody's.
	FOR object IN
		SELECT oid::regprocedure AS name FROM pg_proc
		WHERE pronamespace = 'wisp'::regnamespace AND proname LIKE 'reach\_%'
	LOOP
		EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', object.name);
	END LOOP;
	GRANT USAGE ON TYPE wisp.reach TO PUBLIC;
END
$$;

-- These show nothing that is not the caller's own, and the application's triggers may use them.
GRANT USAGE ON SCHEMA wisp TO PUBLIC;
GRANT EXECUTE ON FUNCTION wisp.current_person, wisp.current_partner, wisp.now TO PUBLIC;
