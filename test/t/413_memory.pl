# Workers' memory stays flat, and their tables are vacuumed.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use WispTest;

my $node = WispTest->start_node('main', work => 1, settings => { 'wisp.coordinators' => 1, autovacuum_naptime => 1 });
$node->wait_for_workers;

# Each round has steps that succeed and fail, a denial, and a change of configuration.
sub run_rounds
{
	my ($count) = @_;
	for (1 .. $count)
	{
		$node->sql(
			q{SELECT wisp.register_tool(name => 'refuse', description => clock_timestamp()::text, tier => 2,
				permission => 'tickets:write', targets => '{}', handler => 'app.refuse')},
			role => 'app_admin');
		$node->sql(
			q{SELECT count(wisp.start_task('notes', '{"label": "x"}')) FROM generate_series(1, 2000);
			SELECT count(wisp.call_tool('refuse')), count(wisp.call_tool('get_ticket', '{"id": "1"}'))
				FROM generate_series(1, 200)},
			person => 'ana');
		$node->wait_until_idle;
	}
	return;
}

# Bytes in use in each worker's memory contexts, by its pid.
sub memory_in_use
{
	my %used;
	for my $pid (split /\n/, $node->sql(q{SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'pg_wisp%'}))
	{
		my $offset = -s $node->logfile;
		my $total = qr/\[$pid\].*Grand total: .* (\d+) used/;
		$node->wait_until("SELECT state IS DISTINCT FROM 'active' FROM pg_stat_activity WHERE pid = $pid");
		$node->sql("SELECT pg_log_backend_memory_contexts($pid)");
		$node->wait_for_log($total, $offset);
		($used{$pid}) = slurp_file($node->logfile, $offset) =~ $total;
	}
	return %used;
}

$node->sql(q{CREATE FUNCTION app.refuse() RETURNS integer LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$},
	role => 'app_admin');
run_rounds(2);
my %before = memory_in_use();
run_rounds(10);
my %after = memory_in_use();

is_deeply([ sort keys %after ], [ sort keys %before ], 'the same three workers did it all');
cmp_ok($after{$_} - $before{$_}, '<', 400_000, 'a worker keeps under 20 bytes for each task') for keys %before;
is($node->sql('SELECT count(*) FROM app.effects'), 72000, 'every step ran once');
ok( $node->wait_until(
		q{SELECT bool_and(autovacuum_count > 0) FROM pg_stat_user_tables WHERE relname IN ('queue', 'outbox', 'task')}),
	'autovacuum visits the tables that they write');

done_testing;
