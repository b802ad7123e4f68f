# Under a mixed load the server is killed, and workers are terminated, at random moments.
#
# Four clients each send a request, something may die while the requests and the workers run, and
# then each client keeps what was acknowledged to it. SEED and ROUNDS choose another or a longer run.
use strict;
use warnings FATAL => 'all';

use Test::More;
use Time::HiRes qw(sleep);
use WispTest;
use WispTest::Util qw(poll);

my $SEED = $ENV{SEED} // 1;
my $ROUNDS = $ENV{ROUNDS} // 120;

# A commit that does not ask for the disk stays in memory only, and no tick covers for a lost wake-up.
my $node = WispTest->start_node(
	'main',
	work => 1,
	settings => {
		synchronous_commit => 'off',
		wal_writer_delay => '10s',
		'wisp.coordinator_tick' => '1h',
		'wisp.publisher_tick' => '1h'
	});
$node->sql("ALTER ROLE $_ SET synchronous_commit = on") for qw(app_admin app_server);
$node->sql(
	q{CREATE FUNCTION app.dawdle(label text) RETURNS text LANGUAGE sql
		AS 'SELECT app.note(label) FROM pg_sleep(0.02)';
	SELECT wisp.register_tool(name => 'dawdle', description => 'Note slowly.', tier => 2,
		permission => 'tickets:write', targets => '{}', handler => 'app.dawdle');
	SELECT wisp.register_recipe('mixed', '{
		"inputs": {"a": {"type": "string"}, "b": {"type": "string"}, "c": {"type": "string"}, "d": {"type": "string"}},
		"steps": [
			{"name": "a", "tool": "note", "arguments": {"label": {"$from": "$.inputs.a"}}},
			{"name": "pause", "wait": {"for": "10 ms"}},
			{"name": "b", "tool": "ask",  "arguments": {"label": {"$from": "$.inputs.b"}}},
			{"name": "c", "tool": "send", "arguments": {"label": {"$from": "$.inputs.c"}}},
			{"name": "d", "tool": "note", "arguments": {"label": {"$from": "$.inputs.d"}}}]}')},
	role => 'app_admin');

# What the clients know, which no crash takes away.
my (@acknowledged, @approved, %claims, %unanswered, @heard, @unexpected);
my $round = 0;

# Labels are "<round>.<number> <step>". The person rejects those whose number ends in 0.
my %clients = (
	starter => {
		role => 'app_server',
		request => sub {
			return if $round > $ROUNDS;
			return qq{SELECT wisp.act_as('ana', mfa_at => wisp.now()) \\;
				SELECT wisp.call_tool('dawdle', '{"label": "$round slow"}') \\;
				SELECT 'got', wisp.start_task('mixed', (SELECT jsonb_object_agg(step, '$round.' || n || ' ' || step)
					FROM unnest('{a, b, c, d}'::text[]) step)) FROM generate_series(1, 20) n};
		},
		keep => sub { push @acknowledged, $_[0] },
	},
	person => {
		role => 'app_server',
		request => sub {
			return q{SELECT wisp.act_as('ana', mfa_at => wisp.now()) \;
				SELECT 'got', id, CASE WHEN arguments ->> 'label' LIKE '%0 b' THEN wisp.reject(id) IS NULL
					ELSE wisp.approve(id, digest) IS NOT NULL END
				FROM wisp.approvals WHERE state = 'pending'};
		},
		keep => sub { push @approved, $_[0] if $_[1] eq 't' },
	},
	executor => {
		role => 'app_executor',
		request => sub {
			my @answers = map { "SELECT 'got', '$_', wisp.complete_command('$_', '$unanswered{$_}', '{}');\n" }
			  sort keys %unanswered;
			return join '', @answers,
			  q{SELECT 'got', id, lease, arguments ->> 'label' FROM wisp.claim_commands('executor', 40)};
		},
		keep => sub {
			my ($id, $lease, $label) = @_;
			return delete $unanswered{$id} unless defined $label;
			$claims{$label}++;
			$unanswered{$id} = $lease;
		},
	},
	listener => {
		role => 'app_listener',
		request => sub {
			my $cursor = @heard ? "'" . (split /\|/, $heard[-1])[0] . "'" : 'NULL';
			return "SELECT 'got', cursor, subject_id, type FROM wisp.events_after($cursor, 5000)";
		},
		keep => sub { push @heard, join '|', @_ },
	});

my $operator;

sub connect_clients
{
	$_->{session} = $node->session(role => $_->{role}) for values %clients;
	$operator = $node->session;
	return;
}

# psql prints a result only once its transaction has committed.
sub run_round
{
	my ($delay, $fate) = @_;
	my @asking;
	$round++;
	my $ask = sub {
		for my $client (@clients{ sort keys %clients })
		{
			my $request = $client->{request}->() // next;
			$client->{session}->submit($request);
			push @asking, $client;
		}
		sleep $delay;
	};

	$fate eq 'crash' ? $node->crash($ask) : $ask->();
	$operator->query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'pg_wisp $fate'")
	  if $fate =~ /coordinator|publisher|launcher/;

	for my $client (@asking)
	{
		my ($output, $error) = $client->{session}->result;
		$client->{keep}->(split /\|/) for $output =~ /^got\|(.*)$/mg;
		push @unexpected, $error if $error ne '' && $fate ne 'crash';
	}
	return if $fate ne 'crash';
	$node->start;
	connect_clients();
	return;
}

# Drawn first, since the test modules draw numbers too.
note "seed $SEED";
srand $SEED;
my @fates = (('nothing') x 12, ('crash') x 4, qw(coordinator coordinator publisher launcher));
my @plan = map { [ 0.03 * rand()**2, $fates[ rand @fates ] ] } 1 .. $ROUNDS;

connect_clients();
run_round(@$_) for @plan;

# What remains in the end are commands whose claims or answers a crash swallowed.
my $UNFINISHED = q{SELECT count(*) FROM wisp_private.task t WHERE ended_at IS NULL AND NOT EXISTS (
	SELECT FROM wisp_private.action WHERE id = t.action_id AND is_command AND state = 'running')};
poll(sub { run_round(0, 'nothing'); !%unanswered && $operator->query($UNFINISHED) == 0 })
  or diag $node->sql('SELECT * FROM wisp.status()');
$node->wait_until_idle;
$node->advance_clock(120);
$node->wait_until('SELECT count(*) FROM wisp.tasks WHERE ended_at IS NULL', 0, person => 'ana');
$node->wait_until_idle;
for (my $count = -1; $count != @heard;)
{
	$count = @heard;
	run_round(0, 'nothing');
}

sub rows
{
	my ($sql) = @_;
	return split /\n/, $node->sql($sql, person => 'ana');
}

is_deeply(\@unexpected, [], 'no client saw an error but for the crashes');

my %tasks = map { split /\|/, $_, 2 } rows('SELECT id, state FROM wisp.tasks');
my %actions = map { split /\|/, $_, 2 } rows('SELECT id, state FROM wisp.actions');
is_deeply([ grep { !$tasks{$_} } @acknowledged ], [], 'every acknowledged task has finished');
cmp_ok(scalar(grep { $_ eq 'completed' } values %tasks), '>', @acknowledged / 2, 'most of them to the last step');
is_deeply(
	[ rows(q{SELECT state, outcome, reason FROM wisp.tasks WHERE state <> 'completed' AND inputs ->> 'b' NOT LIKE '%0 b'
		AND outcome IS DISTINCT FROM 'unknown_effect' AND coalesce(reason, '') NOT LIKE '%interrupted 3 times%'}) ],
	[], 'the others were rejected, lost a claim or used up their attempts');

my @effects = split /\n/, $node->sql('SELECT label FROM app.effects ORDER BY label');
my %effects;
$effects{$_}++ for @effects;
is_deeply([ grep { $effects{$_} > 1 } keys %effects ], [], 'no effect happened twice');
is_deeply(
	\@effects,
	[ rows(q{SELECT arguments ->> 'label' FROM wisp.actions WHERE state = 'succeeded' AND tool <> 'send' ORDER BY 1}) ],
	'the effects are those of the actions that succeeded');
is_deeply(
	[ grep { !$effects{"$_ a"} || !$effects{"$_ b"} || !$claims{"$_ c"} || !$effects{"$_ d"} }
		  rows(q{SELECT split_part(inputs ->> 'a', ' ', 1) FROM wisp.tasks WHERE state = 'completed'}) ],
	[], 'a completed task had each of its effects');
is_deeply([ grep { $claims{$_} > 1 } keys %claims ], [], 'no command was handed out twice');
is_deeply([ grep { /0 [bcd]$/ } @effects, keys %claims ], [], 'nothing that was rejected ran, nor what followed it');

my %approvals = map { split /\|/ } rows('SELECT id, state FROM wisp.approvals');
is_deeply([ grep { ($approvals{$_} // '') ne 'approved' } @approved ], [], 'no approval was lost');
is(scalar(rows('SELECT DISTINCT task_id FROM wisp.approvals')), scalar(keys %approvals), 'or asked for twice');

my $log = $node->sql(
	q{WITH RECURSIVE pages (last, events) AS (
		SELECT NULL::text, NULL::text UNION ALL
		SELECT page.* FROM pages, LATERAL (
			SELECT max(cursor), string_agg(concat_ws('|', cursor, subject_id, type), E'\n' ORDER BY cursor)
			FROM wisp.events_after(last, 100000) HAVING count(*) > 0) page)
	SELECT events FROM pages WHERE last IS NOT NULL},
	role => 'app_listener');
ok(join("\n", @heard) eq $log, 'the listener heard the whole log, each event once');

my %story;
for (@heard)
{
	my (undef, $subject, $type) = split /\|/;
	$story{$subject} .= "$type ";
}
is_deeply(
	[ grep { $story{$_} !~ /^task_queued (task_(running|waiting|queued|stopping) )*task_$tasks{$_} $/ } keys %tasks ],
	[], "each task's events run from its start to its one end");
my $ASKED = qr/action_pending_approval approval_\w+ |approval_\w+ action_pending_approval /;
my $UNDER_WAY = qr/(?:(?:action_queued|action_running|command_offered) )*/;
is_deeply(
	[ map { $story{$_} } grep {
		my $decision = $approvals{$_} ? qr/${ASKED}approval_$approvals{$_} / : '';
		$story{$_} !~ /^$decision${UNDER_WAY}action_$actions{$_} $/
	} keys %actions ],
	[], "so do each action's, and none moved before its approval");
is(scalar(keys %story), keys(%tasks) + keys(%actions), 'no event tells of work that a crash undid');

done_testing;
