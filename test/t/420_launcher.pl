# Workers come back, serve every database, and make do with the slots that there are.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node(
	'main',
	work => 1,
	settings => { 'wisp.coordinator_tick' => '1h', 'wisp.publisher_tick' => '1h' });

sub works
{
	my ($name, %options) = @_;
	my $task = $node->sql(q{SELECT wisp.start_task('notes', '{"label": "x"}')}, person => 'ana', %options);
	return ok(
		$node->wait_until(
			"SELECT count(*) FROM wisp.events_after() WHERE subject_id = '$task' AND type = 'task_completed'",
			1, %options),
		$name);
}

sub start_stalled
{
	my ($label) = @_;
	$node->sql('DELETE FROM app.released');
	my $id = $node->sql(qq{SELECT wisp.call_tool('stall', '{"label": "$label"}')}, person => 'ana');
	$node->wait_until("SELECT state FROM wisp.actions WHERE id = '$id'", 'running', person => 'ana');
	$node->wait_until(q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'}, 1);
	return;
}

sub ends_once
{
	my ($label, $name) = @_;
	$node->sql('INSERT INTO app.released DEFAULT VALUES');
	$node->wait_until_idle;
	return is($node->sql("SELECT count(*) FROM app.effects WHERE label = '$label'"), 1, $name);
}

for my $worker (qw(launcher coordinator publisher))
{
	my $those = "FROM pg_stat_activity WHERE backend_type = 'pg_wisp $worker'";
	$node->wait_for_workers;
	like($node->sql("SELECT pg_terminate_backend(pid, 60000) $those"), qr/^t/, "the $worker is terminated");
	$node->wait_until("SELECT count(*) > 0 $those");
	works('and comes back');
}

start_stalled('terminated');
$node->sql(q{SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type LIKE 'pg_wisp%'});
ends_once('terminated', 'a tool runs again when all workers are terminated under it');

# The tool would never end, so stopping at all shows that it was interrupted.
start_stalled('shut down');
my $offset = -s $node->logfile;
$node->stop('fast');
ok($node->log_contains(qr/database system is shut down/, $offset), 'a fast shutdown interrupts a tool');
ok(!$node->log_contains(qr/terminated by signal|abnormal|PANIC|ERROR/, $offset), 'with no crash');
$node->start;
ends_once('shut down', 'and it runs again afterwards');

# More databases: one with odd defaults, one without the extension, one that cannot be entered.
$node->sql("CREATE DATABASE $_") for qw(second plain broken);
$node->install('work.sql', database => 'second');
works('a second database is served with no restart', database => 'second');
$node->sql(q{SELECT wisp.start_task('later', '{"label": "timer"}')}, person => 'ana', database => 'second');
$node->wait_until_idle(database => 'second');
$node->sql(
	q{ALTER DATABASE second SET default_transaction_isolation = 'serializable';
	ALTER DATABASE second SET default_transaction_read_only = on;
	ALTER DATABASE second SET search_path = app;
	UPDATE pg_database SET datcollate = 'no such locale' WHERE datname = 'broken';
	ALTER SYSTEM SET wisp.clock_offset = 3600});
$node->restart;
ok($node->wait_until(q{SELECT count(*) FROM app.effects WHERE label = 'timer'}, 1, database => 'second'),
	"it is found after a restart, whatever its own and its neighbours' settings");
ok( $node->wait_until(
		q{SELECT string_agg(DISTINCT datname, ' ') FROM pg_stat_activity WHERE backend_type LIKE 'pg_wisp%'},
		'postgres second'),
	'only databases with the extension keep workers');
$node->sql('DROP DATABASE broken; DROP DATABASE second');

# Two helpers that always have more to do fill the slots.
$node->append_conf('postgresql.conf', "max_worker_processes = 5\nmax_logical_replication_workers = 0");
$node->restart;
$node->sql(
	q{CREATE FUNCTION app.dawdle() RETURNS boolean LANGUAGE sql AS 'SELECT true FROM pg_sleep(0.1)';
	SELECT wisp.register_tool(name => 'dawdle', description => 'Sleep.', tier => 2,
		permission => 'tickets:write', targets => '{}', handler => 'app.dawdle')},
	role => 'app_admin');
$node->sql(q{SELECT count(wisp.call_tool('dawdle')) FROM generate_series(1, 3000)}, person => 'ana');
$node->wait_until(q{SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'pg_wisp%'}, 5);
$node->sql('CREATE DATABASE newcomer');
$node->install('work.sql', database => 'newcomer');
works("busy helpers give way to another database's lead and publisher", database => 'newcomer');
$node->sql('DROP DATABASE newcomer');
$node->sql(q{SELECT wisp.drop_tool('dawdle')}, role => 'app_admin');
$node->wait_until_idle;

# The launcher, a lead and a publisher leave no slot for a helper.
$node->append_conf('postgresql.conf', 'max_worker_processes = 3');
$node->restart;
my $SLOTS = q{SELECT ok, detail FROM wisp.status() WHERE name = 'worker_slots'};
my $SHORT = 'f|a worker could not start: raise max_worker_processes';
$node->wait_for_workers;
start_stalled('short');
ok($node->wait_until($SLOTS, $SHORT), 'status() reports a shortage of slots');
ok($node->log_contains(qr/HINT:  Raise max_worker_processes/), 'so does the log');
ends_once('short', 'the lead runs slow tools itself meanwhile');

$node->sql('CREATE DATABASE third');
$node->install('work.sql', database => 'third');
ok($node->wait_until($SLOTS, $SHORT, database => 'third'), 'a database that gets no workers says why');
$node->sql('DROP EXTENSION pg_wisp CASCADE');
works('and gets them when slots come free', database => 'third');

done_testing;
