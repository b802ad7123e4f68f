# Commits wake the workers, the ticks find what did not, and idle workers write nothing.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;
use WispTest::Util qw(poll);

my $node = WispTest->start_node(
	'main',
	work => 1,
	settings => { autovacuum => 'off', 'wisp.coordinator_tick' => '1h', 'wisp.publisher_tick' => '1h' });
$node->wait_for_workers;

sub noted
{
	my ($label, $name) = @_;
	return ok($node->wait_until("SELECT count(*) FROM app.effects WHERE label = '$label'", 1), $name);
}

sub run_recipe
{
	my ($name, $wait) = @_;
	$node->sql(
		qq{SELECT wisp.register_recipe('$name', '{"steps": [{"name": "first", $wait},
			{"name": "note", "tool": "note", "arguments": {"label": "$name"}}]}')},
		role => 'app_admin');
	$node->sql("SELECT wisp.start_task('$name')", person => 'ana');
	$node->wait_until_idle;
	return;
}

$node->sql(q{SELECT wisp.call_tool('note', '{"label": "call"}')}, person => 'ana');
noted('call', 'a call wakes a coordinator');

run_recipe('timer', '"wait": {"for": "300 ms"}');
noted('timer', 'a timer does');

run_recipe('approval', '"tool": "ask", "arguments": {"label": "asked"}');
$node->sql('SELECT wisp.approve(id, digest) FROM wisp.approvals', person => 'ana');
noted('approval', 'an approval does');

run_recipe('signal', '"wait": {"signal": "go", "timeout": "1 hour"}');
$node->sql(q{SELECT wisp.signal('alert', 'acme', 'Go', key => 'go')}, role => 'app_server');
noted('signal', 'a signal does');

run_recipe('answer', '"tool": "send", "arguments": {}');
my ($id, $lease) = split /\|/, $node->sql(q{SELECT id, lease FROM wisp.claim_commands('one')}, role => 'app_executor');
$node->sql("SELECT wisp.complete_command('$id', '$lease', '{}')", role => 'app_executor');
noted('answer', "an executor's answer does");

$node->wait_until_idle;
ok( $node->wait_until(
		q{SELECT n_tup_ins = 6 FROM pg_stat_user_tables WHERE relid = 'app.effects'::regclass}),
	'workers report their statistics without waiting for a tick');

# Returns once each of the two workers has begun so many more transactions.
sub wait_for_ticks
{
	my ($count) = @_;
	for (1 .. $count)
	{
		my $now = $node->sql('SELECT now()');
		$node->wait_until(
			"SELECT count(DISTINCT backend_type) FROM pg_stat_activity WHERE backend_type LIKE 'pg_wisp%' AND query_start > '$now'",
			2);
	}
	return;
}

# Rows that are put back by hand ring no bell.
$node->set('wisp.coordinator_tick' => '50ms', 'wisp.publisher_tick' => '50ms');
$node->without_workers(
	sub {
		$node->sql(q{SELECT wisp.call_tool('note', '{"label": "tick"}')}, person => 'ana');
		$node->sql("CREATE TABLE lost_$_ AS TABLE wisp_private.$_; DELETE FROM wisp_private.$_") for qw(queue outbox);
	});
wait_for_ticks(2);
$node->sql('INSERT INTO wisp_private.outbox TABLE lost_outbox');
$node->wait_until_idle;
is($node->sql('SELECT type FROM wisp.events_after() ORDER BY cursor DESC LIMIT 1'),
	'action_queued', "the publisher's tick finds an event that woke nobody");
$node->sql('INSERT INTO wisp_private.queue TABLE lost_queue');
noted('tick', "the coordinator's tick finds such work");

# With a task and an approval waiting, and an unclaimed command.
$node->sql(
	q{SELECT wisp.start_task('later', '{"label": "x"}'), wisp.call_tool('ask', '{"label": "x"}'), wisp.call_tool('send')},
	person => 'ana');
$node->wait_until_idle;
my $NEXT_TRANSACTION = 'SELECT pg_snapshot_xmax(pg_current_snapshot())';
my $next = $node->sql($NEXT_TRANSACTION);

# PostgreSQL itself logs a snapshot now and then, and prunes pages that were changed earlier.
ok( poll(
		sub {
			my $position = $node->lsn('insert');
			wait_for_ticks(5);
			return $node->lsn('insert') eq $position;
		}),
	'idle workers write no WAL');
is($node->sql($NEXT_TRANSACTION), $next, 'and use no transaction ids');

done_testing;
