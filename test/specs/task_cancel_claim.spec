# Cancelling a task while an executor claims its command: the command is withdrawn, or the task stops.
#
# \i test/lib/estate.sql

setup
{
	SELECT wisp.act_as('ana', mfa_at => now());
	CREATE TABLE subject AS SELECT wisp.start_task('service_recovery',
		jsonb_build_object('device_id', 'acme-web', 'service', 'nginx')) AS task;
	GRANT SELECT ON subject TO PUBLIC;
}
setup
{
	DO $$ BEGIN
		PERFORM wisp.act_as('ana');
		WHILE (SELECT wisp.task(task) ->> 'state' FROM subject) <> 'waiting' LOOP
			PERFORM pg_sleep(0.01);
		END LOOP;
	END $$;
}

teardown { DROP TABLE subject; }

session canceller
setup { SET ROLE app_server; BEGIN; DO $$ BEGIN PERFORM wisp.act_as('ana'); END $$; }
step look { SELECT a.state FROM wisp.actions a, subject WHERE task_id = task; }
step cancel { SELECT wisp.cancel_task(task) FROM subject; }
step commit { COMMIT; }

session executor
setup { SET ROLE app_executor; }
step claim { SELECT tool FROM wisp.claim_commands('test'); }

# The claim neither waits nor gets the command.
permutation cancel claim look commit claim

# What the canceller saw before the claim does not count.
permutation look claim cancel look commit
