# What reaches the event log and NOTIFY, and in what order.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

# No tick comes, so whatever is published was woken by a commit.
my $node = WispTest->start_node(
	'main',
	work => 1,
	settings => {
		max_prepared_transactions => 2,
		'wisp.coordinator_tick' => '1h',
		'wisp.publisher_tick' => '1h'
	});

sub types_of
{
	my ($subject) = @_;
	return $node->sql(
		"SELECT string_agg(type, ' ' ORDER BY cursor) FROM wisp.events_after(NULL, 100000) WHERE subject_id = '$subject'",
		role => 'app_listener');
}

sub call_in
{
	my ($session, $tool) = @_;
	return $session->query(qq{SELECT wisp.call_tool('$tool', '{"label": "Printer jam"}')});
}

my $listener = $node->session(role => 'outsider');
my $app = $node->session(role => 'app_server');
$listener->query('LISTEN wisp_events; LISTEN wisp_commands');

# One task, as its own channel and the log tell it.
$app->begin_as('ana');
my $task = $app->query(q{SELECT wisp.start_task('notes', '{"label": "Printer jam"}')});
$listener->query(qq{LISTEN "$task"});
$app->query('COMMIT');
$node->wait_until_idle;
like(types_of($task), qr/^task_queued (task_running ){3,}task_completed$/, "a task's events are in order");
is( $node->sql(
		q{SELECT partner, recipients, data FROM wisp.events_after() WHERE type = 'task_completed'},
		role => 'app_listener'),
	'northwind|{ana}|{"phase": "third", "state": "completed", "outcome": "done"}',
	'an event names its partner and recipients');

$node->sql(q{SELECT wisp.call_tool('send', '{"label": "Printer jam"}')}, person => 'ana');
$node->wait_until_idle;
my $newest = $node->sql('SELECT max(cursor) FROM wisp.events_after()', role => 'app_listener');
my %heard = (wisp_events => []);
until (($heard{wisp_events}[-1] // '') eq $newest)
{
	my $notification = $listener->next_notification;
	push @{ $heard{ $notification->{channel} } }, $notification->{payload};
}
is_deeply([ sort keys %heard ], [ sort $task, 'wisp_commands', 'wisp_events' ], 'three channels spoke');
is_deeply([ grep { !/^[0-9a-f]{16}-[0-9a-f]{16}$/ } @{ $heard{wisp_events} } ],
	[], 'wisp_events carries only cursors');
is_deeply($heard{wisp_commands}, [''], 'wisp_commands carries nothing');
is_deeply(
	[ grep { !/^\{"state": "[a-z]+", "phase": (null|"first"|"second"|"third")\}$/ } @{ $heard{$task} } ],
	[], "a task's channel carries only its state and phase");
is($heard{$task}[-1], '{"state": "completed", "phase": "third"}', 'and ends with its end');
$node->fails_with('42501', 'SELECT wisp.events_after()', "$_ cannot read the log", role => $_)
  for qw(outsider app_server app_monitor);

# What is rolled back.
$app->begin_as('ana');
my $before = call_in($app, 'note');
$app->query('SAVEPOINT outer_one');
my $undone = call_in($app, 'note');
$app->query('SAVEPOINT inner_one');
my $released = call_in($app, 'note');
$app->query('RELEASE inner_one; ROLLBACK TO outer_one');
my $after = call_in($app, 'note');
$app->query('COMMIT');
$app->begin_as('ana');
my $aborted = call_in($app, 'note');
$app->query('ROLLBACK');
$node->wait_until_idle;
my $whole_life = qr/^action_queued (action_running )?action_succeeded$/;
like(types_of($_), $whole_life, 'a call beside a rolled-back savepoint is told') for $before, $after;
is(types_of($_), '', 'a call that was rolled back is not') for $undone, $released, $aborted;

# Transactions that commit long after later ones were published.
$app->begin_as('ana');
my $slow = call_in($app, 'note');
my $other = $node->session(role => 'app_server');
my %prepared;
for my $name (qw(kept dropped))
{
	$other->begin_as('ana');
	$prepared{$name} = call_in($other, 'note');
	$other->query("PREPARE TRANSACTION '$name'");
}
my $overtaking = $node->sql(q{SELECT wisp.call_tool('note', '{"label": "x"}')}, person => 'ben');
$node->wait_until_idle;
like(types_of($overtaking), $whole_life, 'open and prepared transactions hold up nothing');
is(types_of($slow) . types_of($prepared{kept}), '', 'and are not told early');
$app->query('COMMIT');
$node->wait_until_idle;
like(types_of($slow), $whole_life, 'a long transaction is told when it commits');
$other->query(q{ROLLBACK PREPARED 'dropped'; COMMIT PREPARED 'kept'});
$node->wait_until_idle;
like(types_of($prepared{kept}), $whole_life, 'so is a prepared one');
is(types_of($prepared{dropped}), '', 'unless it is rolled back');

# An event far larger than a NOTIFY can be.
$node->sql(
	q{SELECT wisp.put_person(id => repeat(md5(n::text), 6), partner => 'northwind', name => 'Approver',
		reach => '{"permissions": ["*"], "organizations": "all"}') FROM generate_series(1, 100) n},
	role => 'app_server');
$node->sql(
	q{SELECT wisp.register_tool(name => 'ask_all', description => 'Ask.', tier => 3,
		permission => 'tickets:write', targets => '{}', handler => 'app.note')},
	role => 'app_admin');
$node->sql(q{SELECT wisp.call_tool('ask_all', '{"label": "x"}')}, person => 'ana');
$node->wait_until_idle;
is( $node->sql(
		q{SELECT sum(length(id)) FROM wisp.events_after(), unnest(recipients) id
			WHERE type LIKE 'approval%' AND length(id) = 192},
		role => 'app_listener'),
	19200,
	'an event of over 8,000 bytes is delivered whole');

# Clients never take NOTIFY's lock: with no publisher, nobody hears anything.
$newest = $node->sql('SELECT max(cursor) FROM wisp.events_after()', role => 'app_listener');
1 until $listener->next_notification->{payload} eq $newest;
$node->without_workers(
	sub {
		my @clients = map { $node->session(role => 'app_server') } 1 .. 16;
		$_->begin_as('ana') for @clients;
		$_->submit(q{SELECT wisp.call_tool('send', '{}'), wisp.start_task('notes', '{"label": "x"}'); COMMIT})
		  for @clients;
		$_->answer for @clients;
		$node->sql(q{NOTIFY wisp_events, 'fence'});
		is($listener->next_notification->{payload}, 'fence', '16 clients sent no NOTIFY');
	});
$node->wait_until_idle;
is( $node->sql(
		"SELECT count(*) FROM wisp.events_after('$newest') WHERE type = 'task_completed'",
		role => 'app_listener'),
	16,
	'and their events came from the publisher');

done_testing;
