# Approving, rejecting, cancelling and revoking at the same moment: one wins.
#
# The call is a command that nobody claims, so that its state rests where the winner left it.
# \i test/lib/estate.sql

setup
{
	DO $$ BEGIN
		PERFORM wisp.register_tool('wipe', 'A test.', 3, 'devices:execute',
			jsonb_build_object('device_id', 'device'));
		PERFORM wisp.act_as('ana', mfa_at => wisp.now());
		CREATE TABLE card (id uuid, grant_id uuid, digest text);
		GRANT SELECT ON card TO app_server;
		INSERT INTO card (grant_id) SELECT wisp.create_grant();
		UPDATE card SET id = wisp.call_tool('wipe', jsonb_build_object('device_id', 'acme-web'), grant_id);
		UPDATE card SET digest = (SELECT digest FROM wisp.approvals a WHERE a.id = card.id);
	END $$;
}

teardown
{
	DO $$ BEGIN
		PERFORM wisp.act_as('ana');
		PERFORM wisp.revoke_grant(g.id) FROM wisp.grants g WHERE state = 'active';
		DROP TABLE card;
	END $$;
}

session first
setup
{
	SET ROLE app_server; SET client_min_messages = error;
	BEGIN; DO $$ BEGIN PERFORM wisp.act_as('ben', mfa_at => wisp.now()); END $$;
}
step approve { SELECT wisp.approve(id, digest) FROM card; }
step reject { SELECT wisp.reject(id) FROM card; }
step commit { COMMIT; }
step rollback { ROLLBACK; }
teardown { ROLLBACK; }

session second
setup
{
	SET ROLE app_server; SET client_min_messages = error;
	BEGIN; DO $$ BEGIN PERFORM wisp.act_as('ben', mfa_at => wisp.now()); END $$;
}
step approve_too { SELECT wisp.approve(id, digest) FROM card; }
step reject_too { SELECT wisp.reject(id) FROM card; }
step commit_too { COMMIT; }
teardown { ROLLBACK; }

session requester
setup
{
	SET ROLE app_server; SET client_min_messages = error;
	BEGIN; DO $$ BEGIN PERFORM wisp.act_as('ana'); END $$;
}
step cancel { SELECT wisp.cancel_action(id) FROM card; }
step revoke { SELECT wisp.revoke_grant(grant_id) FROM card; }
step commit_own { COMMIT; BEGIN; DO $$ BEGIN PERFORM wisp.act_as('ana'); END $$; }
step look
{
	SELECT a.state AS action, p.state AS approval
	FROM card JOIN wisp.actions a USING (id) JOIN wisp.approvals p USING (id);
}
teardown { ROLLBACK; }

permutation approve approve_too commit look
permutation approve reject_too commit look
permutation reject approve_too commit look
permutation reject approve_too rollback commit_too look
permutation cancel approve commit_own look
permutation approve cancel commit commit_own look
permutation reject cancel commit commit_own look
permutation revoke approve commit_own look
permutation approve revoke commit commit_own look
