# Work that must not be lost, repeated or rewritten as it waits in the queue.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start(settings => { 'wisp.coordinator_tick' => '0.05s' });
my $node = $app->node;
$app->configure(
	q{SELECT wisp.register_recipe('rest', '{"steps": [{"name": "rest", "wait": {"for": "1 h"}}]}');
	SELECT wisp.register_recipe('compare', '{"inputs": {"a": {"type": "array"}},
		"steps": [{"name": "same", "check": "$.inputs.a[*] == $.inputs.a[*]"}]}')});

sub task_becomes
{
	my ($task, $state, $name) = @_;
	return ok($node->wait_until("SELECT state FROM wisp.tasks WHERE id = '$task'", $state, person => 'ana'), $name);
}

# As if the timer had fired, and the clock had then stepped back.
my $task = $app->as(ana => q{SELECT wisp.start_task('rest')});
task_becomes($task, 'waiting', 'a task waits for an hour');
$node->sql("UPDATE wisp_private.queue SET lane = 1, position = 1 WHERE subject = '$task'");
$node->wait_until_idle;
$node->advance_clock(3601);
task_becomes($task, 'completed', 'a timer that fired too early is set again');

for my $count (10, 5000)
{
	$task = $app->as(ana => "SELECT wisp.start_task('compare', jsonb_build_object('a', array_fill(1, '{$count}')))");
	task_becomes($task, 'completed', "a check compares $count items with each other");
	is( $node->sql("SELECT runs_singly FROM wisp_private.task WHERE id = '$task'"),
		$count > 10 ? 't' : 'f',
		'alone, if there are many');
}

# From PostgreSQL 16 an update can need entries in some indexes and not in others.
$node->sql('CREATE INDEX ON wisp_private.task USING brin (ended_at)');
$task = $app->as(ana => q{SELECT wisp.start_task('compare', '{"a": [1]}')});
task_becomes($task, 'completed', 'a task runs beside a BRIN index');
is( $node->sql(
		q{CREATE EXTENSION amcheck; SELECT bt_index_check('wisp_private.task_pkey', true);
		CREATE EXTENSION pageinspect; SELECT count(*) FROM bt_page_items('wisp_private.task_pkey', 1) i
		JOIN heap_page_items(get_raw_page('wisp_private.task', 0)) h
			ON i.ctid = format('(0,%s)', h.lp)::tid WHERE h.t_infomask2 & 32768 <> 0}) =~ s/\s//gr,
	0,
	'and no index entry points at a heap-only tuple');

my $id = $app->call(ana => ask_note => { ticket_id => 1, body => 'once' }, key => 'once');
$node->set('wisp.retention' => '1s');
$node->advance_clock(60);
$node->wait_until('SELECT count(*) FROM wisp_private.task', 0);
is($app->call(ana => ask_note => { ticket_id => 1, body => 'once' }, key => 'once'),
	$id, 'an idempotency key lasts as long as its action');

$node->set('wisp.retention' => undef, 'wisp.agents_enabled' => 'off');
$app->approve(ana => $id);
my $HELD = 'SELECT xmin FROM wisp_private.queue WHERE lane = 4';
my $version = $node->wait_until($HELD, qr/\d/);
my $COMMITS = 'SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()';
my $commits = $node->sql($COMMITS);
$node->wait_until("SELECT ($COMMITS) > $commits + 100");
is($node->sql($HELD), $version, 'ticks do not rewrite work that a switch holds');
$node->set('wisp.agents_enabled' => 'on');
is($app->outcome($id), 'succeeded: "once"', 'which runs when the switch is on');

done_testing;
