# A tool that goes wrong fails alone, and a restart neither loses nor repeats an effect.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start(settings => { deadlock_timeout => '2s' });
my $node = $app->node;

# Each tool first adds a note with its name, which must not outlive a failure.
sub tool
{
	my ($name, $body, $more) = @_;
	$app->configure(
		"CREATE FUNCTION app.$name() RETURNS text LANGUAGE plpgsql
			AS \$\$ BEGIN PERFORM app.note(1, '$name'); $body; RETURN 'done'; END \$\$;
		SELECT wisp.register_tool('$name', 'A test.', permission => 'tickets:write', targets => '{}',
			handler => 'app.$name', " . ($more // 'tier => 2') . ')');
	return;
}

sub others_go_on
{
	return is($app->try(zoe => note => { ticket_id => 5, body => 'other' }), 'succeeded: "other"', "others go on $_[0]");
}

sub await_sleeper
{
	return $node->wait_until(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
}

tool(raises => q{RAISE 'no good' USING DETAIL = 'secret'});
is($app->try(ana => 'raises'), 'failed: no good', 'an error fails the action, without its detail');

tool(sleeps => 'PERFORM pg_sleep(600)', q{tier => 2, timeout => '200 ms'});
is($app->try(ana => 'sleeps'), 'failed: timed out after 0.2 s', 'so does the timeout');

my $swallow = 'BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END';
tool(swallows => $swallow, q{tier => 2, timeout => '200 ms'});
is($app->try(ana => 'swallows'), 'failed: timed out after 0.2 s', 'even if the tool catches it');

$node->sql('CREATE FUNCTION app.end_backend() RETURNS boolean SECURITY DEFINER RETURN pg_terminate_backend(pg_backend_pid())');
tool(dies => 'PERFORM app.end_backend()');
tool(persists => "LOOP $swallow; END LOOP", q{tier => 2, timeout => '100 ms'});
for my $name (qw(dies persists))
{
	my $id = $app->call(ana => $name);
	others_go_on("beside a tool that $name");
	like($app->outcome($id), qr/^failed: it was interrupted 3 times/, "a tool that $name is given up");
}
is($app->notes($_), 0, "$_ left no effect") for qw(raises sleeps swallows dies persists);

# The tool holds ticket 1 and wants ticket 2; the application holds 2 and wants 1.
tool(deadlocks => q{UPDATE app.tickets SET status = 'tool' WHERE id = 1; UPDATE app.tickets SET status = 'tool' WHERE id = 2});
my $session = $node->session(role => 'app_server');
$session->query(q{BEGIN; UPDATE app.tickets SET status = 'application' WHERE id = 2});
my $id = $app->call(ana => 'deadlocks');
$app->await($id, qr/^(?!queued)/);
is($session->error_of(q{UPDATE app.tickets SET status = 'application' WHERE id = 1}), '', 'the application wins a deadlock');
like($app->outcome($id), qr/^failed: .*(lock timeout|deadlock detected)/, 'and the tool loses');
$session->query('COMMIT');

# This one runs until ticket 3 says so.
tool(waits => q{WHILE (SELECT status FROM app.tickets WHERE id = 3) <> 'go' LOOP PERFORM pg_sleep(0.02); END LOOP},
	q{tier => 3, approval => 'supervised', timeout => '10 min'});

sub start_waiting
{
	$app->server(q{UPDATE app.tickets SET status = 'stay' WHERE id = 3; DELETE FROM app.notes});
	my $waiting = $app->call(ana => 'waits', '{}', @_);
	$app->approve(ana => $waiting);
	$app->await($waiting, qr/^running/);
	await_sleeper();
	return $waiting;
}

sub let_go
{
	$app->server(q{UPDATE app.tickets SET status = 'go' WHERE id = 3});
	$node->wait_until(q{SELECT count(*) = 0 FROM pg_locks WHERE relation = 'app.notes'::regclass});
	return;
}

$app->configure('GRANT DELETE ON app.notes TO app_server');
$id = start_waiting();
others_go_on('beside a slow tool');
is($app->as(ana => "SELECT wisp.cancel_action('$id')"), 'cancelled', 'a running tool can be cancelled');
let_go();
is($app->notes('waits'), 0, 'and has no effect');

my $grant = $app->as(ana => 'SELECT wisp.create_grant()');
$id = start_waiting(grant => $grant);
$app->as(ana => "SELECT wisp.revoke_grant('$grant')");
let_go();
is($app->outcome($id), 'denied: the grant was revoked', 'revoking wins against a running tool');
is($app->notes('waits'), 0, 'which has no effect');

for my $restart (qw(restart crash_and_restart))
{
	$id = start_waiting();
	$app->restart($restart);
	let_go();
	is($app->outcome($id), 'succeeded: "done"', "after a $restart while it runs, it needs no second approval");
	$app->restart($restart);
	is($app->outcome($id), 'succeeded: "done"', "and stays done after another");
	others_go_on('afterwards');
	is($app->notes('waits'), 1, 'it ran once');
}

$id = $app->call(ana => ask_note => { ticket_id => 1, body => 'before' });
$node->set('wisp.agents_enabled' => 'off');
$app->approve(ana => $id);
$app->restart('crash_and_restart');
$node->set('wisp.agents_enabled' => 'on');
is($app->outcome($id), 'succeeded: "before"', 'an approval survives a crash before the tool runs');
is($app->notes('before'), 1, 'it ran once');

done_testing;
