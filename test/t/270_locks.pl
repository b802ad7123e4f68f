# Neither a worker nor an executor makes the application wait for foreign code, or lose a deadlock.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start(settings => { deadlock_timeout => '2min' });
my $node = $app->node;

# Foreign code that goes on only when the test opens the door, and holds no lock meanwhile.
$app->configure(
	q{CREATE TABLE app.door (is_open boolean);
	SELECT wisp.allow_table('app.door');
	GRANT SELECT ON app.door TO wisp_agent;
	CREATE FUNCTION app.wait_at_door() RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		WHILE NOT EXISTS (SELECT FROM app.door) LOOP
			PERFORM pg_sleep(0.01);
		END LOOP;
	END $$;
	CREATE FUNCTION app.close_both() RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		UPDATE app.tickets SET status = 'closed' WHERE id = 1;
		PERFORM app.wait_at_door();
		UPDATE app.tickets SET status = 'closed' WHERE id = 2;
	END $$;
	CREATE FUNCTION app.at_door(arguments jsonb) RETURNS text LANGUAGE sql
		AS 'SELECT NULL::text FROM app.wait_at_door()';
	SELECT wisp.register_tool('close_both', 'Close.', 2, 'tickets:write', '{}', handler => 'app.close_both');
	SELECT wisp.register_tool('checked', 'Reboot.', 2, 'devices:execute', '{"device_id": "device"}',
		precondition => 'app.at_door')});

sub wait_for_session
{
	return $node->wait_until("SELECT count(*) > 0 FROM pg_stat_activity WHERE $_[0]");
}

subtest 'a tool closes a deadlock with an application that was already waiting' => sub {
	my $application = $node->session(role => 'app_server');
	$application->query(q{BEGIN; UPDATE app.tickets SET subject = 'Mine' WHERE id = 2});
	my $id = $app->call(ana => 'close_both');
	wait_for_session(q{query = 'running work alone' AND wait_event = 'PgSleep'});
	$application->submit(q{UPDATE app.tickets SET subject = 'Mine' WHERE id = 1});
	wait_for_session(q{usename = 'app_server' AND wait_event_type = 'Lock'});
	$app->configure('INSERT INTO app.door VALUES (true)');

	is($app->outcome($id), 'failed: deadlock detected', 'the tool gives way');
	is($application->error, '', 'and the application goes on');
	$application->query('ROLLBACK');
};

subtest 'a grant is revoked while a claim runs a precondition' => sub {
	my $grant = $app->as(ana => 'SELECT wisp.create_grant()');
	my $id = $app->call(ana => checked => { device_id => 'acme-web' }, grant => $grant);
	$app->configure('DELETE FROM app.door');
	my $executor = $node->session(role => 'app_executor');
	$executor->submit(q{SELECT count(*) FROM wisp.claim_commands('one')});
	wait_for_session(q{usename = 'app_executor' AND wait_event = 'PgSleep'});

	is($app->as(ana => "SELECT wisp.revoke_grant('$grant')"), 'revoked', 'revoking does not wait');
	$app->configure('INSERT INTO app.door VALUES (true)');
	is($executor->answer, 0, 'and the command is not handed out');
	is($app->outcome($id), 'denied: the grant was revoked', 'it is denied');
};

subtest "a claim meets a lock on its target's table" => sub {
	my $id = $app->call(ana => reboot => { device_id => 'acme-web' });
	my $migration = $node->session(role => 'app_admin');
	$migration->query('BEGIN; LOCK app.devices');
	is($app->executor(q{SELECT count(*) FROM wisp.claim_commands('one')}), 0, 'it does not wait');
	$migration->query('COMMIT');
	ok($app->claim($id), 'and the command is offered again');
};

done_testing;
