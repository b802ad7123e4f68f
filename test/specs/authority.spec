# Losing authority wins against a tool that has made its change, and has not committed.
# \i test/lib/estate.sql

setup
{
	-- Holds lock 2 from its change to the end of its transaction, and goes on once lock 1 is free.
	CREATE OR REPLACE FUNCTION app.close_slowly() RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		UPDATE app.tickets SET status = 'closed' WHERE id = 1;
		PERFORM pg_advisory_xact_lock(2);
		WHILE NOT pg_try_advisory_xact_lock(1) LOOP
			PERFORM pg_sleep(0.005);
		END LOOP;
		RETURN true;
	END $$;
	GRANT UPDATE ON app.tickets TO wisp_agent;
	UPDATE app.tickets SET status = 'open';

	CREATE OR REPLACE PROCEDURE await(is_running boolean) LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM wisp.act_as('ben');
		WHILE EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid) = (0, 2)) <> is_running
			OR (SELECT state FROM wisp.actions ORDER BY created_at DESC LIMIT 1) = 'queued'
			OR NOT is_running AND EXISTS (SELECT FROM wisp.actions WHERE ended_at IS NULL)
		LOOP
			PERFORM pg_sleep(0.005);
		END LOOP;
	END $$;

	DO $$ BEGIN
		PERFORM wisp.register_tool('close_slowly', 'Close.', 2, 'tickets:write', jsonb_build_object(),
			handler => 'app.close_slowly');
		PERFORM wisp.put_person('ben', 'northwind', 'Ben',
			jsonb_build_object('permissions', ARRAY['*'], 'organizations', 'all'));
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM wisp.drop_person('ben'); END $$;
}

session ben
setup { SET ROLE app_server; }
step call
{
	DO $$ BEGIN
		PERFORM pg_advisory_lock(1), wisp.act_as('ben', mfa_at => now());
		PERFORM wisp.call_tool('close_slowly', grant_id => wisp.create_grant());
	END $$;
}
step changed { CALL await(is_running => true); }
step revoke { SELECT wisp.act_as('ben'); SELECT wisp.revoke_grant(id) FROM wisp.grants WHERE state = 'active'; }
step pause { SELECT wisp.act_as('ben'); SELECT wisp.pause_grant(id) FROM wisp.grants WHERE state = 'active'; }
step narrow
{
	SELECT wisp.put_person('ben', 'northwind',
		reach => jsonb_build_object('permissions', ARRAY['tickets:read'], 'organizations', 'all'));
}
step finish { SELECT pg_advisory_unlock(1); CALL await(is_running => false); }
step show
{
	SELECT wisp.act_as('ben');
	SELECT state, reason, (SELECT status FROM app.tickets WHERE id = 1) FROM wisp.actions ORDER BY created_at DESC LIMIT 1;
}

permutation call changed finish show
permutation call changed revoke finish show
permutation call changed pause finish show
permutation call changed narrow finish show
