# One partner's backlog or slow tools hold up neither timers nor another partner.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node('main', work => 1, settings => { 'wisp.coordinator_tick' => '1h' });
$node->wait_for_workers;

sub call
{
	my ($person, $tool, $label, $count) = @_;
	$node->sql(qq{SELECT count(wisp.call_tool('$tool', '{"label": "$label"}')) FROM generate_series(1, $count)},
		person => $person);
	return;
}

sub noted
{
	my ($label, $count, $name) = @_;
	return ok($node->wait_until("SELECT count(*) FROM app.effects WHERE label = '$label'", $count), $name);
}

sub finished_before
{
	my ($label) = @_;
	return $node->sql(
		"SELECT count(*) FROM app.effects WHERE number < (SELECT number FROM app.effects WHERE label = '$label')");
}

# With one coordinator the order is the queue's, and not that in which processes happen to run.
$node->set('wisp.coordinators' => 1);
$node->sql(q{SELECT wisp.start_task('later', '{"label": "timer"}')}, person => 'zoe');
$node->wait_until_idle;
$node->without_workers(
	sub {
		call('ana', 'note', 'backlog', 3000);
		call('zoe', 'note', 'latecomer', 1);
		$node->advance_clock(3600);
	});
$node->wait_until_idle;
cmp_ok(finished_before('latecomer'), '<', 1000, "a call overtakes another partner's backlog");
cmp_ok(finished_before('timer'), '<', 1000, 'so does a timer');
noted('backlog', 3000, 'and the backlog is done once');

# These cannot end until they are released.
$node->set('wisp.coordinators' => undef);
$node->sql(q{SELECT wisp.start_task('later', '{"label": "own timer"}')}, person => 'ana');
$node->wait_until_idle;
call('ana', 'stall', 'slow', 10);
my $RUNNING = q{SELECT count(*) FROM wisp.actions WHERE state = 'running'};
$node->wait_until($RUNNING, 2, person => 'ana');

call('zoe', 'note', 'quick', 1);
noted('quick', 1, "another partner's quick tool runs beside slow ones");
$node->advance_clock(3600);
ok($node->wait_until(q{SELECT phase FROM wisp.tasks}, 'note', person => 'ana'), "the slow partner's own timer fires");
call('zoe', 'stall', 'also slow', 1);
ok($node->wait_until($RUNNING, 1, person => 'zoe'), "a helper was kept for another partner's slow tool");
is($node->sql($RUNNING, person => 'ana'), 2, 'since one partner never has them all');

$node->sql('INSERT INTO app.released DEFAULT VALUES');
noted('slow', 10, 'the slow tools all finish');
noted('also slow', 1, 'those of both partners');

done_testing;
