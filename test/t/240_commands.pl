# Commands: claims, leases, answers, and what happens when no answer comes.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;
my $node = $app->node;

$app->configure(
	q{CREATE FUNCTION app.is_online(arguments jsonb) RETURNS text
		RETURN (SELECT 'it is offline' FROM app.devices WHERE id = arguments->>'device_id' AND status <> 'online');
	SELECT wisp.register_tool('reboot', 'A test.', 2, 'devices:execute', '{"device_id": "device"}',
		precondition => 'app.is_online', timeout => '2 min');
	SELECT wisp.register_tool('sync', 'A test.', 2, 'devices:execute', '{"device_id": "device"}',
		timeout => '2 min', idempotent => true);
	SELECT wisp.register_tool('probe', 'A test.', 1, 'devices:read', '{"device_id": "device"}', timeout => '2 min')});

sub command { return $app->call(ana => $_[0] // 'reboot', { device_id => $_[1] // 'acme-web' }) }
sub claimable { return $app->executor(q{SELECT count(*) FROM wisp.claim_commands('agent-1', 100)}) }
sub complete { return $app->executor("SELECT wisp.complete_command($_[0], '$_[1]')") }
sub result_of { return $app->as(ana => "SELECT result FROM wisp.actions WHERE id = '$_[0]'") }

my $LOST = 'the executor did not answer before its lease ended';

subtest 'claiming' => sub {
	my $listener = $node->session(role => 'app_executor');
	$listener->query('LISTEN wisp_commands');
	my $id = command();
	unlike($listener->next_notification->{payload}, qr/acme|northwind/, 'executors are told, and of no tenant');

	like($app->executor(q{BEGIN; SELECT * FROM wisp.claim_commands('a'); ROLLBACK}), qr/^25001/, 'not in a transaction');
	like($app->executor(q{SELECT 1 \; SELECT * FROM wisp.claim_commands('a')}), qr/^25001/, 'nor an implicit one');
	like($app->server(q{SELECT * FROM wisp.claim_commands('a')}), qr/^42501/, 'only by an executor');
	like($app->executor("SELECT * FROM wisp.claim_commands($_->[0])"), qr/^$_->[1]/, $_->[0])
	  for [ 'NULL', '22004: "executor"' ], [ q{'a', 0}, '22023: "max_count"' ],
	  [ q{'a', routes => '{NULL}'}, '22004: "routes"' ];
	is($app->executor("SELECT count(*) FROM wisp.claim_commands('a', $_)"), 0, "not with $_")
	  for q{tools => '{sync}'}, q{routes => '{acme-db}'}, q{routes => '{}'};

	my ($lease, $rest) = split /\|/, $app->executor(
		q{SELECT lease, id, tool, arguments, partner, organization, route, deadline - wisp.now() BETWEEN '1 min' AND '2 min'
		FROM wisp.claim_commands('a', tools => '{sync,reboot}', routes => '{acme-web}')}), 2;
	is($rest, qq{$id|reboot|{"device_id": "acme-web"}|northwind|acme|acme-web|t}, 'the executor gets the call');
	is(claimable(), 0, 'once');
	is($app->look($id), 'running', 'it is running');
	like($app->as(ana => "SELECT wisp.cancel_action('$id')"), qr/^55000/, 'and cannot be called back');

	like(complete("'$id', gen_random_uuid()", 1), qr/^P0002/, 'an answer needs the lease');
	is( $app->executor("SELECT wisp.complete_command('$id', '$lease', to_jsonb(repeat('x', 1100000)))"),
		'54000: "result" is larger than 1024 KiB', 'a result has a limit');
	is( $app->executor("SELECT wisp.complete_command('$id', '$lease', '1', repeat('x', 11000000)::bytea)"),
		'54000: "attachment" is larger than 10 MiB', 'so has an attachment');
	is($app->executor("SELECT wisp.complete_command('$id', '$lease', '1', 'png', 'image/png')"), 't', 'it is answered');
	is(complete("'$id', '$lease'", 2), 't', 'a repeat is harmless');
	is($app->executor("SELECT wisp.fail_command('$id', '$lease', 'no')"), 'f', 'a contradiction is not accepted');
	is($app->look($id), 'succeeded: 1', 'the first answer stands');

	my $attachments = q{SELECT action_id, media_type, encode(content, 'escape') FROM wisp.attachments};
	is($app->as(ana => $attachments), "$id|image/png|png", 'she sees the attachment');
	is($app->as($_ => $attachments), '', "$_ does not") for qw(ben zoe);
	$node->advance_clock(24 * 3600);
	is($app->as(ana => $attachments), '', 'for 24 hours');

	$id = command();
	is($app->executor('SELECT wisp.fail_command(' . $app->claim($id) . ", 'no power')"), 't', 'a failure');
	is($app->look($id), 'failed: no power', 'is stored');
};

subtest 'a claim passes the gate' => sub {
	my $id = command('ask_reboot');
	is(claimable(), 0, 'nothing is offered before the approval');
	$app->approve(ana => $id);
	is(complete($app->claim($id), 1), 't', 'and it is afterwards');

	$id = command(reboot => 'acme-db');
	$app->server(q{UPDATE app.devices SET status = 'offline' WHERE id = 'acme-db'});
	is(claimable(), 0, 'not when the precondition no longer holds');
	is($app->outcome($id), 'denied: it is offline', 'which is the reason');

	$id = command();
	$app->as(ana => "SELECT wisp.cancel_action('$id')");
	is(claimable(), 0, 'nor once it is cancelled');

	my $out = command();
	my $lease = $app->claim($out);
	$id = command();
	$node->set('wisp.agents_enabled' => 'off');
	is(claimable(), 0, 'nor with the kill switch off');
	is(complete($lease, 1), 't', 'though answers are still recorded');
	$node->set('wisp.agents_enabled' => 'on');
	is(complete($app->claim($id), 1), 't', 'it is offered again with the switch on');

	$id = command();
	$node->advance_clock(601);
	is(claimable(), 0, 'nor after 10 minutes');
	is($app->await($id, qr/:/), 'expired: no executor claimed it in time', 'when it expires');
};

subtest 'extending and releasing' => sub {
	my $id = command();
	my $first = $app->claim($id);
	is($app->executor("SELECT wisp.release_command($first)"), 't', 'it is handed back');
	my $lease = $app->claim($id);
	like(complete($first, 1), qr/^P0002/, 'and claimed under a new lease');

	$node->advance_clock(70);
	is($app->executor("SELECT wisp.extend_lease($lease) > wisp.now() + '1 min'"), 't', 'which is extended');
	$node->advance_clock(70);
	is(complete($lease, 1), 't', 'past its first end');
};

subtest 'the executor vanishes' => sub {
	my @ids = map { command() } 1 .. 3;
	my @leases = map { $app->claim($_) } @ids;
	$node->advance_clock(121);
	is($app->outcome($_), "uncertain: $LOST", 'uncertain') for @ids;
	is(claimable(), 0, 'and not sent again');
	like($app->executor("SELECT wisp.$_($leases[0])"), qr/^55000/, "too late for $_") for qw(extend_lease release_command);

	is(complete($leases[0], 7), 'f', 'a late answer settles nothing') for 1, 2;
	is($app->look($ids[0]), "uncertain: $LOST; it answered late that it had succeeded", 'but is recorded');
	is(result_of($ids[0]), 7, 'with its result');

	my $resolve = sub { $app->as($_[0], "SELECT wisp.resolve_action('$_[1]', $_[2])") };
	like($resolve->(zoe => $ids[1], 'true'), qr/^P0002/, 'a stranger cannot resolve it');
	is($resolve->(ana => $ids[1], 'true'), 'succeeded', 'she finds that one took effect');
	like($resolve->(ana => $ids[1], 'false'), qr/^55000/, 'once');
	is($app->executor("SELECT wisp.fail_command($leases[1], 'no power')"), 'f', 'its executor disagrees');
	is($app->look($ids[1]), 'succeeded: Ana found that it took effect; it answered late that it had failed', 'on record');
	is($resolve->(ana => $ids[2], 'false'), 'failed', 'and that another did not');
};

subtest 'commands that are safe to repeat' => sub {
	for ([ sync => 'uncertain' ], [ probe => 'failed' ])
	{
		my ($tool, $state) = @$_;
		my $id = command($tool);
		for (1 .. 3)
		{
			$app->claim($id);
			$node->advance_clock(121);
		}
		is($app->outcome($id), "$state: $LOST", "$tool is sent three times");
		is(claimable(), 0, 'and no more');
	}

	my ($answered, $cancelled) = map { command('sync') } 1, 2;
	my ($lease) = map { $app->claim($_) } $answered, $cancelled;
	$node->advance_clock(121);
	$app->await($_, qr/^queued/) for $answered, $cancelled;
	is(complete($lease, 1), 't', 'a late answer makes the retry needless');
	is($app->as(ana => "SELECT wisp.cancel_action('$cancelled')"), 'uncertain', 'cancelling a retry leaves the doubt');
	is(claimable(), 0, 'neither is sent again');
};

subtest 'a retry that would now need approval' => sub {
	$app->configure(
		q{CREATE FUNCTION app.is_busy(arguments jsonb) RETURNS boolean
			RETURN (SELECT status = 'busy' FROM app.devices WHERE id = arguments->>'device_id');
		SELECT wisp.register_tool('scan', 'A test.', 2, 'devices:execute', '{"device_id": "device"}',
			escalate_when => 'app.is_busy', idempotent => true)});
	my $id = command(scan => 'globex-web');
	$app->claim($id);
	$app->server(q{UPDATE app.devices SET status = 'busy' WHERE id = 'globex-web'});
	$node->advance_clock(61);
	like($app->outcome($id), qr/^uncertain: .*now needs approval/, 'is uncertain, since a rejection would hide the first try');
};

subtest 'a crash after the claim' => sub {
	my $id = command();
	my $lease = $app->claim($id);
	$app->restart('crash_and_restart');
	is(claimable(), 0, 'does not undo it');
	is(complete($lease, 1), 't', 'and the lease holds');
};

subtest 'two executors at once' => sub {
	my @ids = split /\n/,
	  $app->as(ana => q{SELECT wisp.call_tool('reboot', '{"device_id": "acme-web"}') FROM generate_series(1, 120)});
	my @executors = map { $node->session(role => 'app_executor') } 1, 2;
	$_->submit(q{SELECT id FROM wisp.claim_commands('a', 3);} x 40) for @executors;
	is_deeply([ sort map { split /\n/, $_->answer } @executors ], [ sort @ids ], 'each command is claimed once');
};

done_testing;
