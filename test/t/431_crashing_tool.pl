# A tool that takes the server or its worker down fails its own action, and nothing else.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use WispTest;
use WispTest::Util qw(poll);

my $node = WispTest->start_node('main', work => 1, crashes => 1, settings => { 'wisp.coordinator_tick' => '1h' });

# The first stands for faulty C code: it reads text at the address that it is given.
$node->sql(
	q{CREATE FUNCTION app.read_at(bigint) RETURNS integer LANGUAGE internal AS 'textlen';
	CREATE FUNCTION app.crash() RETURNS integer LANGUAGE sql AS 'SELECT app.read_at(0)';
	CREATE FUNCTION app.terminate() RETURNS boolean LANGUAGE sql SECURITY DEFINER
		AS 'SELECT pg_terminate_backend(pg_backend_pid())';
	CREATE FUNCTION app.quit() RETURNS boolean LANGUAGE plpgsql
		AS $$ BEGIN RAISE LOG 'tool % quits', pg_backend_pid(); RETURN app.terminate(); END $$;
	SELECT wisp.register_tool(name => name, description => 'Die.', tier => 2, permission => 'tickets:write',
		targets => '{}', handler => 'app.' || name) FROM unnest('{crash, quit}'::text[]) name;
	SELECT wisp.register_recipe('doomed', '{"steps": [{"name": "pause", "wait": {"for": "1 ms"}},
		{"name": "crash", "tool": "crash", "arguments": {}}]}')});

sub dies_alone
{
	my ($name, $start, $view, $death) = @_;
	my $offset = -s $node->logfile;
	my $others = qq{SELECT count(wisp.call_tool('note', '{"label": "$name"}')),
		count(wisp.start_task('notes', '{"label": "$name"}')) FROM generate_series(1, 3)};
	my $id;
	$node->without_workers(
		sub { (undef, $id) = split /\n/, $node->sql("$others; SELECT $start; $others", person => 'ana') });

	# The server refuses connections while it restarts.
	my $ending = poll(
		sub {
			eval { $node->sql("SELECT state, reason FROM wisp.$view WHERE id = '$id' AND ended_at IS NOT NULL", person => 'ana') };
		});
	like($ending, qr/^failed\|.*interrupted 3 times/, "$name: it fails");
	$node->wait_until_idle;
	is($node->sql("SELECT count(*) FROM app.effects WHERE label = '$name'"), 24, "$name: the work beside it is done once");

	# Once in the batch, and once for each counted attempt.
	my $deaths = () = slurp_file($node->logfile, $offset) =~ /$death/g;
	cmp_ok($deaths, '>=', 3, "$name: it was tried again");
	cmp_ok($deaths, '<=', 4, "$name: but not for ever");
	return;
}

my $CRASH = qr/terminated by signal 11/;
$node->wait_for_workers;
dies_alone('a call that ends its worker', q{wisp.call_tool('quit')}, 'actions', qr/tool \d+ quits/);
dies_alone('a call that crashes', q{wisp.call_tool('crash')}, 'actions', $CRASH);
dies_alone('a step that crashes', q{wisp.start_task('doomed')}, 'tasks', $CRASH);

# Two slow tools, which two helpers would run side by side after every restart.
$node->sql(
	q{CREATE FUNCTION app.crash_late() RETURNS integer LANGUAGE sql AS 'SELECT app.crash() FROM pg_sleep(0.2)';
	CREATE FUNCTION app.bystander() RETURNS boolean LANGUAGE sql AS 'SELECT true FROM pg_sleep(0.6)';
	SELECT wisp.register_tool(name => name, description => 'Sleep.', tier => 2, permission => 'tickets:write',
		targets => '{}', handler => 'app.' || name) FROM unnest('{crash_late, bystander}'::text[]) name});
$node->without_workers(sub { $node->sql(q{SELECT wisp.call_tool('crash_late'), wisp.call_tool('bystander')}, person => 'ana') });
my $ENDINGS = q{SELECT string_agg(tool || ' ' || state, ', ' ORDER BY tool) FROM wisp.actions
	WHERE tool IN ('crash_late', 'bystander') AND ended_at IS NOT NULL HAVING count(*) = 2};
is(poll(sub { eval { $node->sql($ENDINGS, person => 'ana') } }),
	'bystander succeeded, crash_late failed', 'work that runs beside a crashing tool does not fail with it');

# Neither ends until it is released, so both can be running only if a retry has no more than a head start.
my $STALLED = q{SELECT count(*) FROM pg_stat_activity WHERE query = 'running work alone' AND wait_event = 'PgSleep'};
$node->sql(q{SELECT wisp.call_tool('stall', '{"label": "x"}')}, person => $_) for qw(ana zoe);
$node->wait_until($STALLED, 2);
$node->restart;
is($node->wait_until($STALLED, 2), 2, "one partner's slow retry does not hold up another's");

done_testing;
