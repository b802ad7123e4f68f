# A task over time: deadlines, cancellation, repeated starts, changed recipes and restarts.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;
use WispTest::Tasks;

my $node = WispTest->start_node('main', estate => 1);
my $tasks = WispTest::Tasks->new($node);
my $admin = $tasks->session('app_admin');
my $executor = $tasks->session('app_executor');
$tasks->register_close_ticket(2);

# A tool that writes, and then takes until the test opens its gate.
$admin->query(
	q{CREATE TABLE app.gate (is_open boolean);
	CREATE FUNCTION app.dawdle() RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO app.closings VALUES (0);
		WHILE NOT EXISTS (SELECT FROM app.gate) LOOP PERFORM pg_sleep(0.01); END LOOP;
		RETURN true;
	END $$;
	SELECT wisp.allow_table('app.gate');
	SELECT wisp.register_tool(name => 'dawdle', description => 'Dawdle.', tier => 2,
		permission => 'tickets:write', targets => '{}', handler => 'app.dawdle');
	GRANT SELECT ON app.gate TO wisp_agent;
	SELECT wisp.register_tool(name => 'reboot', description => 'Reboot.', tier => 2,
		permission => 'devices:execute', targets => '{}', parameters => '{"type": "object"}', timeout => '2 h')});

my $CLOSE = '"tool": "close_ticket", "arguments": {"ticket_id": 1}';
my %first_steps = (
	approval => qq($CLOSE, "approval": "supervised"),
	timer => '"wait": {"for": "2 h"}',
	signal => '"wait": {"signal": "never"}',
	command => '"tool": "reboot"',
	slow => '"tool": "dawdle"',
	quick => '"check": "true"');

sub register
{
	my ($name, $deadline) = @_;
	return $tasks->register($name,
		qq({@{[ $deadline ? qq("deadline": "$deadline",) : '' ]}
			"steps": [{"name": "first", $first_steps{$name}}, {"name": "close", $CLOSE}]}));
}
register($_) for keys %first_steps;

sub parked
{
	my ($on) = @_;
	return $tasks->await($tasks->start($on), "waiting first $on");
}

subtest 'cancelling a task that is queued or parked' => sub {
	is($tasks->sql(q{SELECT wisp.cancel_task(wisp.start_task('quick'))}), 'cancelled', 'queued');
	for my $on (qw(approval timer signal command))
	{
		my $task = parked($on);
		is($tasks->cancel($task), 'cancelled', "on $on");
		is($tasks->operations($task), $on =~ /approval|command/ ? 'first cancelled' : '', 'with its call');
	}
	is($tasks->sql('SELECT state FROM wisp.approvals'), 'cancelled', 'the approval is withdrawn');
	is_deeply([ $tasks->try_claim ], [], 'and the command');

	$node->advance_clock(7200);
	my $task = $tasks->await($tasks->start('quick'), 'completed close done');
	is($tasks->closings, 1, 'none of them goes on');
	is($tasks->cancel($task), 'completed', 'a task that has ended stays as it is');
};

subtest 'cancelling during a slow SQL tool' => sub {
	my $task = $tasks->start('slow');
	$node->wait_until("SELECT state FROM wisp.actions WHERE task_id = '$task'", 'running', person => 'ana');
	$node->wait_until(q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'}, 1);
	is($tasks->cancel($task), 'cancelled', 'it does not wait for the tool');
	$admin->query('INSERT INTO app.gate VALUES (true); BEGIN; LOCK app.closings; COMMIT');
	is($tasks->closings, 0, 'whose effect is undone');
	is($tasks->operations($task), 'first cancelled', 'and nothing follows');

	$tasks->reaches($tasks->start('slow'), 'completed close done', 'left alone, it ends');
	is($tasks->closings, 2, 'with both effects');
};

subtest 'cancelling with a command out' => sub {
	my $stop = sub {
		my $task = parked('command');
		my $lease = $tasks->claim('reboot');
		is($tasks->cancel($task), 'stopping', 'it is stopping');
		return ($task, $lease);
	};
	my ($task, $lease) = $stop->();
	is($tasks->cancel($task), 'stopping', 'also when asked again');
	$tasks->complete($lease, '{}');
	$tasks->reaches($task, 'cancelled first', 'the answer ends it');
	is($tasks->operations($task), 'first succeeded', 'and is recorded');

	($task, $lease) = $stop->();
	$node->advance_clock(7200);
	$tasks->reaches($task, 'cancelled first unknown_effect', 'with no answer, the effect is unknown');

	($task, $lease) = $stop->();
	is( $node->sql(
			"SELECT wisp.release_command($lease); SELECT state FROM wisp.actions WHERE task_id = '$task'",
			role => 'postgres', person => 'ana'),
		"t\ncancelled",
		'one that is handed back is cancelled in that transaction, so nobody can claim it again');
	$tasks->reaches($task, 'cancelled first', 'which ends the task');
	is($tasks->closings, 0, 'none of them goes on');
};

subtest '20 hours on approval' => sub {
	my $asks = '{"steps": [{"name": "first", "tool": "%s", "approval": "supervised", "arguments": %s}]}';
	$tasks->register('sql', sprintf $asks, 'dawdle', '{}');
	$tasks->register('status', sprintf $asks, 'get_service_status', '{"device_id": "acme-web", "service": "nginx"}');
	my @asking = map { $tasks->await($tasks->start($_), 'waiting first approval') } qw(sql status);
	$node->advance_clock(20 * 3600);
	$tasks->approve($_) for @asking;
	my $before = $executor->query('SELECT wisp.now()');
	$tasks->await($asking[1], 'waiting first command');
	my $lease = $node->wait_until(
		"SELECT format('%L, %L', id, lease) FROM wisp.claim_commands('test') WHERE deadline >= timestamptz '$before' + '60 s'",
		qr/./, role => 'app_executor');
	$tasks->complete($lease, '{}');
	$tasks->reaches($_, 'completed first done', 'the tool still gets its 60 s') for @asking;
	is($tasks->closings, 1, 'once');
};

subtest 'deadlines' => sub {
	my $usual = parked('signal');
	is($tasks->field($usual, 'deadline - created_at'), '3 days', 'the default');
	register($_, '5 min') for keys %first_steps;
	my $out = parked('command');
	my $lease = $tasks->claim('reboot');
	my @parked = map { parked($_) } qw(approval timer signal command);
	$node->advance_clock(300);
	$tasks->reaches($_, 'expired first unresolved', 'a parked task expires') for @parked;
	is($tasks->operations($_), 'first cancelled', 'and withdraws its call') for @parked[ 0, 3 ];
	$tasks->reaches($out, 'stopping first command', 'one with a command out stops');
	$tasks->complete($lease, '{}');
	$tasks->reaches($out, 'expired first unresolved', 'and expires once that is answered');
	is($tasks->cancel($usual), 'cancelled', 'a task keeps the deadline that it began with');
	is($tasks->closings, 0, 'none of them goes on');
	register($_) for keys %first_steps;
};

subtest 'idempotency keys' => sub {
	my $task = $tasks->await($tasks->start('quick', '{}', key => 'click'), 'completed close done');
	is($tasks->start(' Quick ', '{}', key => 'click', mfa_age => 600), $task, 'a repeat gives the same task');
	is($tasks->closings, 1, 'which runs once');
	like($tasks->refusal('timer', '{}', key => 'click'), qr/^WS006/, 'another request is refused');
	my $bens = $tasks->start('signal', '{}', key => 'click', person => 'ben');
	isnt($bens, $task, 'each person has their own keys');
	like($tasks->refusal('signal', '{"x": 1}', key => 'fresh'), qr/^22023/, 'a start that is refused');
	is($tasks->refusal('signal', '{}', key => 'fresh'), '', 'does not use its key up');

	my ($first, $second) = map { $node->session(role => 'app_server') } 1 .. 2;
	my $start = q{SELECT wisp.start_task('signal', idempotency_key => 'twice')};
	$_->begin_as('ana') for $first, $second;
	$task = $first->query($start);
	$second->submit("$start; COMMIT");
	$node->wait_until(q{SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'}, 1);
	$first->query('COMMIT');
	is($second->answer, $task, 'two at once give one task');
};

subtest 'replacing and dropping a recipe' => sub {
	my $old = parked('approval');
	$tasks->register('approval', '{"steps": [{"name": "other", "wait": {"for": "1 h"}}]}');
	my $new = $tasks->await($tasks->start('approval'), 'waiting other timer');
	$tasks->approve($old);
	$tasks->reaches($old, 'completed close done', 'a parked task finishes as it began');
	is($tasks->closings, 2, 'with its own steps');

	register('approval');
	my $asking = parked('approval');
	my $bystander = parked('timer');
	$admin->query(q{SELECT wisp.drop_recipe('approval')});
	is($tasks->field($_, 'state, reason'), 'cancelled|its recipe was dropped', 'dropping cancels every version')
	  for $new, $asking;
	is($tasks->operations($asking), 'first cancelled', 'and withdraws the approval');
	like($tasks->refusal('approval'), qr/^P0002/, 'no more can start');
	is($tasks->cancel($bystander), 'cancelled', 'other recipes go on');
	register('approval');
};

for my $how (qw(restart crash_and_restart))
{
	subtest "parked over a $how" => sub {
		my %parked = map { $_ => parked($_) } qw(approval timer command);
		my $lease = $tasks->claim('reboot');
		$tasks->reconnect;
		$node->$how;
		$tasks->complete($lease, '{}');
		$tasks->approve($parked{approval});
		$tasks->reaches($parked{$_}, 'completed close done', "on $_") for qw(approval command);
		$node->advance_clock(7200);
		$tasks->reaches($parked{timer}, 'completed close done', 'on timer');
		is($tasks->closings, 4, 'each effect happens once');
	};
}

done_testing();
