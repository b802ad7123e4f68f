# wait_for() returns when work ends or needs a person.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node('main', work => 1);

sub call
{
	my ($tool) = @_;
	return $node->sql(qq{SELECT wisp.call_tool('$tool', '{"label": "x"}')}, person => 'ana');
}

sub wait_for
{
	my ($id, $timeout) = @_;
	return $node->sql("SELECT wisp.wait_for('$id', '$timeout')", person => 'ana');
}

is(wait_for(call('note'), '30 s'), 'succeeded', 'an action that ends');
is(wait_for(call('ask'), '30 s'), 'pending_approval', 'an action that needs a person');

$node->sql(
	q{SELECT wisp.register_recipe('asks', '{"steps": [{"name": "ask", "tool": "ask", "arguments": {"label": "x"}}]}')},
	role => 'app_admin');
my $task = $node->sql(q{SELECT wisp.start_task('asks')}, person => 'ana');
is(wait_for($task, '30 s'), 'waiting', 'a task that needs a person');
$node->without_workers(
	sub {
		$node->sql("SELECT wisp.approve(id, digest) FROM wisp.approvals WHERE task_id = '$task'", person => 'ana');
		$node->fails_with(
			'57014', "SET LOCAL statement_timeout = '200ms'; SELECT wisp.wait_for('$task')",
			'once approved it is waited for again, and the wait can be cancelled', person => 'ana');
	});
is(wait_for($task, '30 s'), 'completed', 'a task that ends');

my $stalled = call('stall');
$node->wait_until("SELECT state FROM wisp.actions WHERE id = '$stalled'", 'running', person => 'ana');
is(wait_for($stalled, $_), 'running', "a timeout of $_ gives the state so far") for '0', '20 ms';

my $waiter = $node->session(role => 'app_server');
$waiter->begin_as('ana');
$waiter->submit("SELECT wisp.wait_for('$stalled', '1 year'); COMMIT");
$node->wait_until(q{SELECT count(*) FROM pg_stat_activity WHERE usename = 'app_server' AND wait_event = 'Extension'}, 1);
$node->sql('INSERT INTO app.released DEFAULT VALUES');
is($waiter->answer, 'succeeded', 'a waiter that was asleep sees the end');

my $wait = "SELECT wisp.wait_for('$stalled')";
my $missing = '00000000-0000-7000-8000-000000000001';
is( $node->error_of($wait, person => 'zoe') =~ s/$stalled/$missing/r,
	$node->error_of("SELECT wisp.wait_for('$missing')", person => 'zoe'),
	'hidden and missing look the same');
$node->fails_with('P0002', $wait, "another partner's action is not found", person => 'zoe');
$node->fails_with('42501', $wait, 'it needs an identity', role => 'app_server');
$node->fails_with('22004', 'SELECT wisp.wait_for(NULL)', 'and an id', person => 'ana');
$node->fails_with('22023', "SELECT wisp.wait_for('$stalled', '-1 s')", 'a negative timeout', person => 'ana');
$node->fails_with('25001', q{SELECT wisp.wait_for(wisp.call_tool('note', '{"label": "x"}'))},
	'it is refused after a write', person => 'ana');
$node->fails_with('25001', "BEGIN ISOLATION LEVEL $_; SELECT wisp.act_as('ana'); $wait", "and at $_", role => 'app_server')
  for 'REPEATABLE READ', 'SERIALIZABLE';

done_testing;
