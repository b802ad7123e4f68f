# Creating and dropping the extension and its database, while workers run.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node(
	'main',
	extension => 0,
	settings => { shared_preload_libraries => '', max_prepared_transactions => 1 });
my $CREATE = 'CREATE EXTENSION pg_wisp';

like($node->error_of($CREATE), qr/^55000:.*HINT: +Add pg_wisp to shared_preload_libraries/s, 'without preloading');
$node->append_conf('postgresql.conf', 'shared_preload_libraries = pg_wisp');
$node->restart;

$node->sql(q{CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'});
like($node->error_of($CREATE, database => 'latin'), qr/^0A000:.*HINT: .*ENCODING 'UTF8'/s, 'in another encoding');

for my $privilege (qw(SUPERUSER BYPASSRLS LOGIN CREATEROLE), 'IN ROLE pg_read_all_data')
{
	like(
		$node->error_of("BEGIN; CREATE ROLE wisp_agent $privilege; $CREATE"),
		qr/^55000: role "wisp_agent" is privileged/, "with wisp_agent $privilege");
}

sub workers_in
{
	my ($database) = @_;
	return "SELECT string_agg(pid::text, ' ' ORDER BY pid) FROM pg_stat_activity
		WHERE datname = '$database' AND backend_type LIKE 'pg_wisp%'";
}

# A tool that is running, and a backlog.
sub keep_busy
{
	my (%options) = @_;
	$node->sql(q{SELECT wisp.call_tool('stall', '{"label": "stalled"}')}, person => 'ana', %options);
	$node->wait_until(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()},
		't', %options);
	$node->sql(q{SELECT count(wisp.start_task('notes', '{"label": "x"}')) FROM generate_series(1, 500)},
		person => 'ana', %options);
	return;
}

my $OPEN = q{SELECT has_any_column_privilege('wisp_agent', 'app.tickets', 'SELECT, UPDATE')};
$node->sql('CREATE ROLE installer SUPERUSER LOGIN');
for my $drop ('DROP EXTENSION pg_wisp CASCADE', 'DROP OWNED BY installer CASCADE')
{
	$node->install('work.sql', role => 'installer');
	$node->sql('GRANT UPDATE (status) ON app.tickets TO wisp_agent');
	keep_busy();
	$node->fails_with('2BP01', 'DROP EXTENSION pg_wisp', 'the policies need CASCADE');
	is($node->sql($OPEN), 't', 'and a drop that failed changes nothing');
	$node->wait_for_workers;
	$node->sql($drop);
	is($node->sql($OPEN), 'f', "$drop closes the host's tables to wisp_agent");
	is($node->sql('SELECT count(*) FROM app.tickets', role => 'app_server'), 5, 'but not to the application');
	is($node->wait_until(workers_in('postgres'), ''), '', 'and the workers leave');
	$node->sql('DROP SCHEMA app CASCADE');
}

$node->sql("BEGIN; $CREATE; PREPARE TRANSACTION 'install'");
$node->restart;
$node->sql(q{COMMIT PREPARED 'install'});
$node->wait_for_workers;
pass('workers start when the extension comes from a prepared transaction');

$node->sql(q{UPDATE pg_extension SET extversion = '0.0.1' WHERE extname = 'pg_wisp'});
$node->restart;
$node->wait_for_log(qr/HINT: +Run ALTER EXTENSION pg_wisp UPDATE/);
is($node->wait_until(workers_in('postgres'), ''), '', 'none stays while library and schema disagree');
is($node->sql(q{SELECT ok FROM wisp.status() WHERE name = 'installation'}), 'f', 'as status() says');

$node->sql('CREATE ROLE keeper LOGIN CREATEDB; CREATE DATABASE busy OWNER keeper');
$node->install('work.sql', database => 'busy');
$node->wait_for_workers(database => 'busy');
my $pids = $node->sql(workers_in('busy'));
$node->fails_with('42501', $_, "an outsider cannot $_", role => 'outsider')
  for 'DROP DATABASE busy', 'ALTER DATABASE busy RENAME TO mine', 'CREATE DATABASE mine TEMPLATE busy';
$node->fails_with('42501', 'DROP EXTENSION pg_wisp CASCADE', 'or drop the extension', role => 'outsider', database => 'busy');
$node->sql('ALTER DATABASE busy CONNECTION LIMIT 20', role => 'keeper');
is($node->sql(workers_in('busy')), $pids, 'none of which stops the workers, nor does a connection limit');

keep_busy(database => 'busy');
is($node->error_of('CREATE DATABASE twin TEMPLATE busy', role => 'keeper'), '', 'a busy database can be a template');
is($node->error_of('ALTER DATABASE busy RENAME TO renamed', role => 'keeper'), '', 'and can be renamed');
$node->sql('ALTER DATABASE renamed ALLOW_CONNECTIONS false', role => 'keeper');
is($node->wait_until(workers_in('renamed'), ''), '', 'a closed database has no workers');
$node->sql('ALTER DATABASE renamed ALLOW_CONNECTIONS true', role => 'keeper');
ok($node->wait_until(q{SELECT count(*) FROM app.effects}, 1500, database => 'renamed'), 'its work goes on once it opens');

keep_busy(database => 'renamed');
is($node->error_of('DROP DATABASE renamed', role => 'keeper'), '', 'a busy database can be dropped');
$node->sql('SELECT wisp.activate()', database => 'twin');
keep_busy(database => 'twin');
$node->wait_until(q{SELECT count(*) FROM pg_stat_activity WHERE datname = 'twin' AND backend_type = 'client backend'}, 0);
is($node->error_of('DROP DATABASE twin (FORCE)', role => 'keeper'), '', 'also by force, by its ordinary owner');

$node->sql($CREATE, database => 'template1');
$node->sql('CREATE DATABASE fresh');
ok($node->wait_until('SELECT bool_and(ok) FROM wisp.status()', 't', database => 'fresh'),
	'a copy of a template with no partner is not held');
ok(!$node->log_contains(qr/terminated by signal|deadlock detected/), 'nothing crashed or deadlocked');

done_testing;
