# act_as lasts one transaction and cannot be forged, directly and through PgBouncer.
use strict;
use warnings FATAL => 'all';

use IPC::Run ();
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;
use WispTest;
use WispTest::Util qw(poll);

my $node = WispTest->start_node('main', estate => 1, settings => { max_prepared_transactions => 1 });
$node->sql('SELECT wisp.create_grant()', person => 'ana');

# Who is signed in, and how many grants they see.
my $WHO = 'SELECT wisp.current_person(), count(*) FROM wisp.grants';
my $app = $node->session(role => 'app_server');

is($app->query($WHO), '|0', 'nobody is signed in at first');
like($app->error_of('SELECT wisp.create_grant()'), qr/^42501: nobody is signed in/, 'and nobody can act');

for my $end ('COMMIT', 'ROLLBACK', 'COMMIT AND CHAIN', "PREPARE TRANSACTION 'p'")
{
	$app->begin_as('ana');
	is($app->query($WHO), 'ana|1', 'act_as signs in');
	is($app->query("$end; $WHO"), '|0', "$end signs out");
	$app->query('ROLLBACK');
}
is($app->query("COMMIT PREPARED 'p'; $WHO"), '|0', 'COMMIT PREPARED signs nobody in');

$app->query(q{SELECT wisp.act_as('ana')});
is($app->query($WHO), '|0', 'outside a block, it ends with its statement');
$app->error_of(q{SELECT 1 / (length(wisp.act_as('ana')) - 3)});
is($app->query($WHO), '|0', 'an error signs out');

$app->begin_as('ana');
$app->query(q{SAVEPOINT a; SELECT wisp.act_as('ben'); SAVEPOINT b; SELECT wisp.act_as('zoe')});
is($app->query("RELEASE b; $WHO"), 'zoe|0', 'a released savepoint keeps its identity');
is($app->query("ROLLBACK TO a; $WHO"), 'ana|1', 'one that is rolled back restores the one before');
like($app->error_of(q{SELECT wisp.act_as('nobody')}), qr/^P0002/, 'an unknown person is not found');
is($app->query("ROLLBACK TO a; $WHO"), 'ana|1', 'and changes nothing');
is($app->query("RESET ALL; RESET ROLE; $WHO"), 'ana|1', 'no setting holds the identity');
$app->query("SET LOCAL plan_cache_mode = force_generic_plan; PREPARE who AS $WHO; EXECUTE who; COMMIT");
is($app->query('SET plan_cache_mode = force_generic_plan; EXECUTE who'), '|0', 'nor does a cached plan');

$app->error_of("SELECT set_config('wisp.$_', 'ana', false)") for qw(person current_person identity);
is($app->query($WHO), '|0', 'no setting forges one');
$node->fails_with('42501', q{SELECT wisp.act_as('ana')}, "$_ cannot act as anybody", role => $_)
  for qw(outsider app_admin app_executor app_listener app_monitor);

is( $node->sql(
		qq{SELECT set_config(name, 'on', true) FROM pg_settings
		   WHERE name IN ('force_parallel_mode', 'debug_parallel_query') \\gset
		   $WHO}, person => 'ana'),
	'ana|1',
	'it holds in a parallel plan');

# An organization-scoped sign-in.
my %at_acme = (person => 'ana', organization => 'acme');
my $wide = $node->sql('SELECT id FROM wisp.grants', person => 'ana');
my $CAN_GET = q{SELECT bool_and(ok) FROM wisp.explain_call('get_ticket', '{"id": %d}')};
is($node->sql(q{SELECT wisp.availability() ->> 'scope'}, %at_acme), 'organization', 'the scope is told');
is($node->sql(sprintf($CAN_GET, 1), %at_acme), 't', 'its organization is in reach');
is($node->sql(sprintf($CAN_GET, 3), %at_acme), 'f', 'and no other is');
is($node->sql('SELECT wisp.create_grant() \gset' . "\nSELECT organization FROM wisp.grants", %at_acme),
	'acme', 'it makes and sees grants for that organization alone');
$node->fails_with('P0002', $_, "it cannot $_", %at_acme)
  for "SELECT wisp.create_grant('globex')", "SELECT wisp.call_tool('list_ticket', '{}', '$wide')",
  "SELECT wisp.refresh_grant('$wide')", "SELECT wisp.revoke_grant('$wide')";
$node->fails_with('42501', 'SELECT wisp.set_partner_enabled(false)', 'it is no administrator', %at_acme);
$node->fails_with('P0002', q{SELECT wisp.act_as('ana', organization => 'initech')},
	"another partner's organization is not found");

# Two clients of a PgBouncer that has one server connection, and resets nothing between them.
my ($host, $port, $directory) = ($node->host, $node->port, $node->basedir);
my $pool_port = PostgreSQL::Test::Cluster::get_free_port();
append_to_file("$directory/users.txt", qq{"app_server" ""\n});
append_to_file("$directory/pgbouncer.ini", <<"END");
[databases]
postgres = host=$host port=$port
[pgbouncer]
unix_socket_dir = $host
listen_port = $pool_port
auth_type = trust
auth_file = $directory/users.txt
pool_mode = transaction
default_pool_size = 1
END
my $pgbouncer = IPC::Run::start([ 'pgbouncer', '--quiet', "$directory/pgbouncer.ini" ]);
END { local $?; $pgbouncer->kill_kill if $pgbouncer }
my @address = ("--host=$host", "--port=$pool_port", '--username=app_server', '--dbname=postgres');
poll(sub { system($node->installed_command('pg_isready'), '--quiet', @address) == 0 })
  or die 'PgBouncer did not start';

my ($first, $second) = map { WispTest::Session->new($node->installed_command('psql'), @address) } 1, 2;
my $backend = $first->query('SELECT pg_backend_pid()');
for my $end ('COMMIT', 'ROLLBACK', 'SELECT 1 / 0; COMMIT')
{
	$first->begin_as('ana');
	is($first->query($WHO), 'ana|2', 'act_as signs in through the pool');
	$first->error_of($end);
	is($second->query("SELECT pg_backend_pid(); $WHO"),
		"$backend\n|0", "after $end, the connection's next client is nobody");
}

done_testing();
