# Cancelling a task while its approval is being decided: whichever comes first, nothing is handed out.
#
# \i test/lib/estate.sql

setup
{
	SELECT wisp.register_recipe('restart', jsonb_build_object('steps', jsonb_build_array(
		jsonb_build_object('name', 'restart', 'tool', 'restart_service',
			'arguments', jsonb_build_object('device_id', 'acme-web', 'service', 'nginx')))));
	SELECT wisp.act_as('ana', mfa_at => now());
	CREATE TABLE subject AS SELECT wisp.start_task('restart') AS task;
	GRANT SELECT ON subject TO PUBLIC;
}
setup
{
	DO $$ BEGIN
		PERFORM wisp.act_as('ana');
		WHILE (SELECT wisp.wait_for(task) FROM subject) <> 'waiting' LOOP END LOOP;
	END $$;
}

teardown { DROP TABLE subject; }

session approver
setup { SET ROLE app_server; BEGIN; DO $$ BEGIN PERFORM wisp.act_as('ana'); END $$; }
step approve { SELECT wisp.approve(id, digest) FROM wisp.approvals, subject WHERE task_id = task; }
step approver_commits { COMMIT; }

session canceller
setup { SET ROLE app_server; BEGIN; DO $$ BEGIN PERFORM wisp.act_as('ben'); END $$; }
step cancel { SELECT wisp.cancel_task(task) FROM subject; }
step canceller_commits { COMMIT; }
step canceller_rolls_back { ROLLBACK; }
step look
{
	DO $$ BEGIN PERFORM wisp.act_as('ana'); END $$;
	SELECT a.state AS action, p.state AS approval
	FROM subject, wisp.actions a JOIN wisp.approvals p USING (id) WHERE a.task_id = task;
}

session executor
setup { SET ROLE app_executor; }
step claim { SELECT tool FROM wisp.claim_commands('test'); }

permutation cancel approve canceller_commits approver_commits claim look
permutation approve cancel approver_commits canceller_commits claim look

# A cancellation that is rolled back is none.
permutation cancel approve canceller_rolls_back approver_commits look
