# Tasks in flight when a switch is turned off, or their grant or person changes.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;
use WispTest::Tasks;

my $node = WispTest->start_node('main', estate => 1);
my $tasks = WispTest::Tasks->new($node);
my $app = $tasks->session('app_server');
$tasks->register_close_ticket(2);

my $CLOSE = '"tool": "close_ticket", "arguments": {"ticket_id": 1}';
my $RECOVER = '{"device_id": "acme-web", "service": "nginx"}';
my %first_steps = (
	approval => qq($CLOSE, "approval": "supervised"),
	timer => '"wait": {"for": "5 min"}',
	signal => '"wait": {"signal": "never"}',
	command => '"tool": "get_service_status", "arguments": {"device_id": "acme-web", "service": "nginx"}');
$tasks->register($_, qq({"steps": [{"name": "first", $first_steps{$_}}, {"name": "close", $CLOSE}]}))
  for keys %first_steps;
my $DONE = 'completed close done';

sub parked
{
	my ($on, %options) = @_;
	return $tasks->await($tasks->start($on, '{}', %options), "waiting first $on");
}

my $grant = $tasks->sql('SELECT wisp.create_grant()');

for my $switch (qw(wisp.tasks_enabled wisp.service_recovery_enabled))
{
	subtest $switch => sub {
		my $task = $tasks->start('service_recovery', $RECOVER);
		$tasks->answer('get_service_status', '{"state": "stopped"}');
		$tasks->await($task, 'waiting execute approval');
		$node->set($switch => 'off');
		like($tasks->refusal('service_recovery', $RECOVER), qr/^WS002/, 'nothing new is admitted');
		like($tasks->refusal('signal'), $switch =~ /tasks/ ? qr/^WS002/ : qr/^$/, 'other recipes follow the task switch');
		$tasks->approve($task);
		$tasks->answer('restart_service', '{}');
		$tasks->answer('get_service_status', '{"state": "running"}') for 1 .. 2;
		$tasks->reaches($task, 'completed document verified_resolved', 'a task in flight finishes');
		$node->set($switch => 'on');
	};
}

for my $switch (qw(wisp.agents_enabled wisp.enabled))
{
	subtest $switch => sub {
		my ($approval, $timer, $command) = map { parked($_, grant => $grant) } qw(approval timer command);
		my $own = parked('approval');
		my $lease = $tasks->claim('get_service_status');
		$node->set($switch => 'off');
		like($tasks->refusal('timer', '{}', grant => $grant), qr/^WS002/, 'nothing new is admitted');

		is($tasks->complete($lease, '{}'), 't', 'the result of a command that was out is recorded');
		$tasks->reaches($command, 'waiting close switch', 'but its task goes no further');
		$node->advance_clock(300);
		$tasks->reaches($timer, 'waiting close switch', 'nor does one whose timer ends');
		$tasks->approve($_) for $approval, $own;
		$tasks->reaches($approval, 'waiting first switch', 'nor one that is approved');
		my $stops_all = $switch eq 'wisp.agents_enabled';
		$tasks->reaches($own, $stops_all ? 'waiting first switch' : $DONE, 'only the kill switch stops one with no grant');
		is($tasks->closings, $stops_all ? 0 : 2, 'held tasks have no effect');

		$node->set($switch => 'on');
		$tasks->reaches($_, $DONE, 'it goes on afterwards') for $approval, $timer, $command, $own;
		is($tasks->closings, $stops_all ? 6 : 4, 'with each effect once');
	};
}

my $suspend = q{SELECT wisp.put_person(id => 'ben', partner => 'northwind', name => 'Ben',
	reach => '{"permissions": ["*"], "organizations": "all"}', suspended => %s)};
my @pauses = (
	[ 'its person', "SELECT wisp.pause_grant('$grant')", "SELECT wisp.resume_grant('$grant')" ],
	[ 'the partner switch', 'SELECT wisp.set_partner_enabled(false)', 'SELECT wisp.set_partner_enabled(true)' ]);
for my $pause (@pauses)
{
	my ($name, $stop, $go) = @$pause;
	subtest "a grant paused by $name" => sub {
		my ($approval, $timer) = map { parked($_, grant => $grant) } qw(approval timer);
		$tasks->sql($stop);
		like($tasks->refusal('timer', '{}', grant => $grant), qr/^55000: .*paused/, 'nothing new is admitted');
		$tasks->approve($approval);
		$node->wait_until("SELECT state FROM wisp.actions WHERE task_id = '$approval'", 'denied', person => 'ana');
		$node->advance_clock(300);
		$tasks->reaches($_, 'waiting first grant', 'a task parks') for $approval, $timer;
		is($tasks->closings, 0, 'with no effect');

		$tasks->sql($go);
		$tasks->reaches($timer, $DONE, 'it goes on afterwards');
		$tasks->approve($approval);
		$tasks->reaches($approval, $DONE, 'and asks again for what was denied');
		is($tasks->closings, 3, 'with each effect once');
	};
}

subtest 'a suspended person' => sub {
	my $task = parked('timer', person => 'ben');
	$app->query(sprintf $suspend, 'true');
	$node->advance_clock(300);
	ok($node->wait_until("SELECT waiting_on FROM wisp.tasks WHERE id = '$task'", 'grant', person => 'ana'), 'the task parks');
	$app->query(sprintf $suspend, 'false');
	$tasks->reaches($task, $DONE, 'and goes on afterwards');
	is($tasks->closings, 1, 'once');
};

subtest 'narrowed access' => sub {
	my $task = parked('timer', person => 'cleo');
	$app->query(
		q{SELECT wisp.put_person(id => 'cleo', partner => 'northwind', name => 'Cleo',
			reach => '{"permissions": ["tickets:read", "ai_agents:*"], "organizations": ["acme"]}')});
	$node->advance_clock(300);
	$tasks->reaches($task, 'failed close unresolved', 'a later step is denied');
	is($tasks->closings, 0, 'and has no effect');
};

subtest 'a revoked grant' => sub {
	my ($out, @parked) = map { parked($_, grant => $grant) } qw(command approval timer signal);
	my $lease = $tasks->claim('get_service_status');
	my $own = parked('signal');
	$tasks->sql("SELECT wisp.revoke_grant('$grant')");
	$tasks->reaches($_, 'cancelled first', 'its tasks are cancelled') for @parked;
	is($tasks->field($parked[0], 'reason'), 'the grant was revoked', 'why');
	$tasks->reaches($out, 'stopping first command', 'one with a command out stops');
	$tasks->complete($lease, '{}');
	$tasks->reaches($out, 'cancelled first', 'until that is answered');
	is($tasks->status($own), 'waiting first signal', 'one with no grant stays');
	like($tasks->refusal('timer', '{}', grant => $grant), qr/^55000: .*revoked/, 'nothing new is admitted');
};

subtest 'an expired grant' => sub {
	my $last = $tasks->sql('SELECT wisp.create_grant()');
	$node->advance_clock(90 * 86_400 - 3600);
	my @parked = map { parked($_, grant => $last) } qw(approval signal);
	$node->advance_clock(3600);
	$tasks->reaches($_, 'cancelled first', 'its tasks are cancelled') for @parked;
	is($tasks->field($parked[1], 'reason'), 'the grant has expired', 'why');
	is($tasks->closings, 0, 'with no effect');
};

done_testing();
