# The service_recovery recipe on each of its paths, with the test as its executor.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;
use WispTest::Tasks;

my $node = WispTest->start_node('main', estate => 1);
my $tasks = WispTest::Tasks->new($node);
my $app = $tasks->session('app_server');
my $admin = $tasks->session('app_admin');

sub inputs
{
	my ($service, $more) = @_;
	return qq({"device_id": "acme-web", "service": "$service"@{[ $more ? ", $more" : '' ]}});
}

sub find_it
{
	my ($state) = @_;
	return $tasks->answer('get_service_status', qq({"state": "$state"}));
}

# Starts a task whose service is down, and returns it once it asks.
sub start_asking
{
	my ($more, %options) = @_;
	my $task = $tasks->start('service_recovery', inputs('nginx', $more), %options);
	find_it('stopped');
	return $tasks->await($task, 'waiting execute approval');
}

sub restart
{
	my ($task) = @_;
	$tasks->approve($task);
	$tasks->answer('restart_service', '{}');
	return $task;
}

# Answers "stopped" once the two minutes are over.
sub stay_down
{
	my $read = $tasks->claim('get_service_status');
	for (1 .. 3)
	{
		$node->advance_clock(41);
		$tasks->session('app_executor')->query("SELECT wisp.extend_lease($read)");
	}
	return $tasks->complete($read, '{"state": "stopped"}');
}

sub restarts
{
	my ($task) = @_;
	return $tasks->sql(
		"SELECT string_agg(state, ' ' ORDER BY id) FROM wisp.approvals WHERE task_id = '$task'");
}

sub raise_alert
{
	my ($key) = @_;
	$app->query("SELECT wisp.signal('alert', 'acme', 'nginx is down', site => 'berlin', key => '$key')");
	return qq("signal_key": "$key");
}

# Each scenario has the rate limit to itself.
sub scenario
{
	my ($name, $code) = @_;
	$node->advance_clock(301);
	return subtest $name => $code;
}

scenario 'recovered' => sub {
	my $listener = $node->session(role => 'outsider');
	my $task = start_asking();
	$listener->query(qq{LISTEN "$task"});
	is_deeply([ $tasks->try_claim ], [], 'nothing is offered before the approval');
	restart($task);
	find_it('running');
	$tasks->reaches($task, 'waiting verify command', 'one good read is not enough');
	find_it('running');
	$tasks->reaches($task, 'completed document verified_resolved', 'verified');
	is( $tasks->operations($task),
		'investigate succeeded, execute succeeded, observe succeeded, verify succeeded',
		'one restart');
	like($tasks->field($task, 'summary'), qr/^Service nginx was not running/, 'documented');

	my @heard;
	push @heard, $listener->next_notification->{payload} until @heard && $heard[-1] =~ /completed/;
	is( join(' ', map { /"running", "phase": "(observe|verify|document)"/ } @heard),
		'observe verify document',
		'a listener hears the steps in order');
};

scenario 'already running, with inputs as people type them' => sub {
	my $task = $tasks->start(' Service_Recovery ',
		'{"device_id": " acme-web ", "service": " nginx\n", "signal_key": ""}');
	$tasks->await($task, 'waiting investigate command');
	my ($lease, undef, $arguments) = $tasks->try_claim;
	is($arguments, '{"service": "nginx", "device_id": "acme-web"}', 'the executor gets clean names');
	$tasks->complete($lease, '{"state": " Running "}');
	$tasks->reaches($task, 'completed document no_action_needed', 'nothing to do');
	is($tasks->operations($task), 'investigate succeeded', 'and nothing done');
	is($tasks->refusal('service_recovery', inputs('  ')),
		'22023: invalid inputs: "service" is required', 'a blank service');
};

scenario 'a first read that says nothing' => sub {
	my $task = $tasks->start('service_recovery', inputs('nginx'));
	$tasks->answer('get_service_status', '{"up": false}');
	$tasks->reaches($task, 'handed_off investigate unresolved', 'no state is not "stopped"');

	$task = $tasks->start('service_recovery', inputs('nginx'));
	my $read = $tasks->claim('get_service_status');
	$tasks->session('app_executor')->query("SELECT wisp.fail_command($read, 'no such service')");
	$tasks->reaches($task, 'failed investigate unresolved', 'nor is a failure');
	is($tasks->field($task, 'reason'), 'step "investigate": its tool failed: no such service', 'why');
};

scenario 'rejected' => sub {
	my $task = start_asking();
	$tasks->reject($task, 'not during the day');
	$tasks->reaches($task, 'handed_off execute unresolved', 'handed off');
	is($tasks->field($task, 'reason'), 'step "execute": its call was rejected: not during the day', 'why');
	is(restarts($task), 'rejected', 'without asking again');
};

scenario 'approval expired' => sub {
	my $task = start_asking();
	$node->advance_clock(24 * 3600);
	$tasks->reaches($task, 'handed_off execute unresolved', 'handed off');
	is($tasks->field($task, 'reason'), 'step "execute": its call expired: nobody decided in time', 'why');
	is(restarts($task), 'expired', 'without asking again');
};

scenario 'the deadline comes before the approval expires' => sub {
	my $task = $tasks->await($tasks->start('service_recovery', inputs('nginx')), 'waiting investigate command');
	$node->advance_clock(300);
	find_it('stopped');
	$tasks->await($task, 'waiting execute approval');
	$node->advance_clock(24 * 3600 - 300);
	$tasks->reaches($task, 'expired execute unresolved', 'expired');
	is(restarts($task), 'cancelled', 'with its approval withdrawn');
};

scenario 'never comes up' => sub {
	my $task = restart(start_asking());
	stay_down();
	$tasks->reaches($task, 'waiting execute approval', 'a second restart asks again');
	restart($task);
	stay_down();
	$tasks->reaches($task, 'handed_off observe unresolved', 'handed off');
	is(restarts($task), 'approved approved', 'with no third');
};

scenario 'comes up slowly' => sub {
	my $task = restart(start_asking());
	find_it('starting');
	my $read = $tasks->claim('get_service_status');
	$tasks->session('app_executor')->query("SELECT wisp.fail_command($read, 'no answer')");
	find_it('running') for 1 .. 2;
	$tasks->reaches($task, 'completed document verified_resolved', 'verified');
	is(restarts($task), 'approved', 'after one restart');
	is( $tasks->sql(
			qq{SELECT string_agg((pause >= n * interval '1 s')::text, ' ') FROM (
				SELECT created_at - lag(ended_at) OVER w AS pause, row_number() OVER w - 1 AS n
				FROM wisp.actions WHERE task_id = '$task' AND step = 'observe' WINDOW w AS (ORDER BY id)) reads}),
		'true true',
		'with growing pauses between the reads');
};

scenario 'flaps at verify' => sub {
	my $task = restart(start_asking());
	find_it($_) for qw(running stopped);
	restart($task);
	find_it($_) for qw(running running);
	$tasks->reaches($task, 'completed document verified_resolved', 'the second restart holds');

	$task = restart(start_asking());
	find_it($_) for qw(running stopped);
	restart($task);
	stay_down();
	$tasks->reaches($task, 'handed_off observe unresolved', 'the second restart does not');
	is(restarts($task), 'approved approved', 'observe and verify share the two restarts');
};

scenario 'alert not cleared' => sub {
	my $task = start_asking(raise_alert('stuck'));
	for (1 .. 2)
	{
		restart($task);
		find_it('running');
		$tasks->await($task, 'waiting verify signal');
		$node->advance_clock(121);
	}
	$tasks->reaches($task, 'handed_off verify unresolved', 'a running service is not enough');
	is($tasks->field($task, 'reason'), 'step "verify": the signal was not cleared in time', 'why');
};

scenario 'alert cleared late' => sub {
	my $task = restart(start_asking(raise_alert('late'), person => 'dev'));
	find_it('running');
	$tasks->await($task, 'waiting verify signal');
	$app->query(q{SELECT wisp.clear_signal('late')});
	find_it('running');
	$tasks->reaches($task, 'completed document verified_resolved', 'verified');
};

scenario 'uncertain restart' => sub {
	my $task = start_asking();
	$tasks->approve($task);
	my $lease = $tasks->claim('restart_service');
	$node->advance_clock(61);
	$tasks->reaches($task, 'handed_off execute unknown_effect', 'handed off');
	is($tasks->complete($lease, '{}'), 'f', 'a late answer settles nothing');
	is($tasks->operations($task), 'investigate succeeded, execute uncertain', 'it stays uncertain');
	is_deeply([ $tasks->try_claim ], [], 'and is not sent again');
};

scenario 'uncertain restart, resolved before the task looks' => sub {
	my $grant = $tasks->sql('SELECT wisp.create_grant()');
	my $task = start_asking(undef, grant => $grant);
	$tasks->approve($task);
	$tasks->claim('restart_service');
	$tasks->sql("SELECT wisp.pause_grant('$grant')");
	$node->advance_clock(61);
	$node->wait_until("SELECT count(*) FROM wisp.actions WHERE task_id = '$task' AND state = 'uncertain'",
		1, person => 'ana');
	$tasks->await($task, 'waiting execute grant');
	$tasks->sql("SELECT wisp.resolve_action(action_id, true) FROM wisp.tasks WHERE id = '$task'");
	$tasks->sql("SELECT wisp.resume_grant('$grant')");
	$tasks->reaches($task, 'waiting observe command', 'it counts as a restart') or return;
	find_it('running') for 1 .. 2;
	$tasks->reaches($task, 'completed document verified_resolved', 'verified');
};

scenario 'the restart rate limit' => sub {
	my @asking = map { start_asking() } 1 .. 10;
	my $task = $tasks->start('service_recovery', inputs('nginx'));
	find_it('stopped');
	$tasks->reaches($task, 'failed execute unresolved', 'the eleventh in five minutes fails');
	like($tasks->field($task, 'reason'), qr/rate limit exceeded/, 'why');
	is(restarts($task), '', 'without asking');
	push @asking, start_asking(undef, person => 'ben');
	$node->advance_clock(301);
	push @asking, start_asking();
	is($tasks->cancel($_), 'cancelled', 'the others were still asking') for @asking[ -2, -1 ];
};

scenario 'protected' => sub {
	my $count = 'SELECT (SELECT count(*) FROM wisp.tasks), count(*) FROM wisp.approvals';
	my $task = start_asking();
	my $before = $tasks->sql($count);
	$admin->query(q{SELECT wisp.protect('service', 'Spooler', organization => 'acme')});
	like($tasks->refusal('service_recovery', inputs($_)), qr/^WS003: service "spooler" is protected/i, "\"$_\"")
	  for ' spooler ', 'SPOOLER';
	is($tasks->sql($count), $before, 'no task and no approval was made');
	is( $tasks->error_of(
			q{SELECT wisp.cancel_task(wisp.start_task('service_recovery', '{"device_id": "globex-web", "service": "spooler"}'))}),
		'', "another organization's is not protected");

	$admin->query(q{SELECT wisp.protect('service', 'nginx')});
	$tasks->approve($task);
	$tasks->reaches($task, 'failed execute unresolved', 'protection that comes later stops the restart');
	$admin->query(q{SELECT wisp.unprotect('service', 'nginx')});
};

scenario 'restart_service registered again, as tier 2 with no protected arguments' => sub {
	$admin->query(
		q{SELECT wisp.register_tool(name => 'restart_service', description => 'Restart.', tier => 2,
			permission => 'devices:execute', targets => '{"device_id": "device"}', parameters =>
			'{"type": "object", "properties": {"device_id": {"type": "string"}, "service": {"type": "string"}}}')});
	my $task = start_asking();
	is(restarts($task), 'pending', 'it still asks');
	like($tasks->refusal('service_recovery', inputs('spooler')), qr/^WS003/, 'and still refuses');
};

done_testing();
