# A copy does nothing until it is activated, and a standby until it is promoted.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use Test::More;
use WispTest;

my $node = WispTest->start_node('main', extension => 0, allows_streaming => 1);
my $directory = PostgreSQL::Test::Utils::tempdir;
my %source = (database => 'source');
$node->sql('CREATE DATABASE source');
$node->install('work.sql', %source);

# At the time of copying: a finished call, a sleeping task, an approval, and an unclaimed command.
$node->sql(
	q{SELECT wisp.call_tool('note', '{"label": "before"}'), wisp.start_task('later', '{"label": "timer"}'),
		wisp.call_tool('ask', '{"label": "approved"}'), wisp.call_tool('send')},
	person => 'ana', %source);
$node->wait_until_idle(%source);
my $cursor = $node->sql('SELECT max(cursor) FROM wisp.events_after()', %source);

my $EFFECTS = q{SELECT string_agg(label, ' ' ORDER BY label) FROM app.effects};
my $CLAIM = q{SELECT count(*) FROM wisp.claim_commands('executor')};
my $COMMAND = q{SELECT state FROM wisp.actions WHERE tool = 'send'};

sub is_held_until_activated
{
	my ($copy, $name, %options) = @_;
	subtest $name => sub {
		like(
			$copy->sql('SELECT name, detail FROM wisp.status() WHERE NOT ok AND name <> $$clock$$ AND name <> $$queue$$
				AND name <> $$commands$$', role => 'app_monitor', %options),
			qr/\Ainstallation\|held: .*\z/, 'status() says that it is held');
		$copy->sql(q{SELECT wisp.approve(id, digest) FROM wisp.approvals}, person => 'ana', %options);
		is($copy->sql($CLAIM, role => 'app_executor', %options), 0, 'no command is handed out');

		# A reload has the workers that a restore began with look again.
		$copy->reload;
		$copy->wait_until(
			q{SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type LIKE 'pg_wisp%'},
			0, %options);
		is($copy->sql($EFFECTS, %options), 'before', 'its workers leave, having run nothing');

		is($copy->sql('SELECT wisp.activate(), wisp.activate()', role => 'app_admin', %options), 't|f', 'it is activated once');
		ok($copy->wait_until($EFFECTS, 'approved before timer', %options), 'and its work goes on');
		is($copy->sql($COMMAND, person => 'ana', %options), 'uncertain', 'but the original may have sent the command');
		is($copy->sql(q{SELECT wisp.wait_for(id) FROM wisp.actions WHERE tool = 'ask'}, person => 'ana', %options),
			'succeeded', 'its views work');
		$copy->wait_until_idle(%options);
		is($copy->sql("SELECT count(*) FROM wisp.events_after('$cursor') WHERE type = 'task_completed'", %options),
			1, 'and a cursor from before the copy holds');
	};
	return;
}

sub start_from_backup
{
	my ($name, %options) = @_;
	my $copy = WispTest->new($name);
	$copy->init_from_backup($node, 'backup', %options);
	$copy->start;
	return $copy;
}

$node->command_ok([ 'pg_dump', "--file=$directory/plain.sql", 'source' ], 'a plain dump');
$node->command_ok([ 'pg_dump', "--file=$directory/archive", '--format=directory', 'source' ], 'an archive');
$node->sql('CREATE DATABASE twin TEMPLATE source');
$node->backup('backup');

# The standby stops following before the original goes on.
my $standby = start_from_backup('standby', has_streaming => 1);
$node->wait_for_catchup($standby);
is($standby->sql($COMMAND, person => 'ana', %source), 'queued', 'a standby serves the views');
is($standby->sql('SELECT max(cursor) FROM wisp.events_after()', role => 'app_listener', %source), $cursor, 'and the log');
is($standby->sql(q{SELECT bool_and(ok) FROM wisp.status() WHERE name <> 'commands'}, %source), 't', 'and is well');
is($standby->sql(q{SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'pg_wisp%'}), 0, 'with no workers');
$standby->fails_with('25006', q{SELECT wisp.call_tool('note', '{"label": "x"}')}, 'it takes no work', person => 'ana', %source);
$standby->fails_with('25006', $CLAIM, 'and hands out none', role => 'app_executor', %source);
$standby->set(primary_conninfo => '');
$standby->wait_until('SELECT count(*) FROM pg_stat_wal_receiver', 0);

is($node->sql($CLAIM, role => 'app_executor', %source), 1, 'the original is not held');
$node->wait_until_idle(%source);
my $later_cursor = $node->sql('SELECT max(cursor) FROM wisp.events_after()', %source);
my $READ_ON = "SELECT count(*) FROM wisp.events_after('$later_cursor')";
is($standby->sql($READ_ON, %source), 0, 'a cursor that is ahead of a standby waits');

$standby->promote;
ok($standby->wait_until($COMMAND, 'uncertain', person => 'ana', %source), 'after promotion the command is uncertain');
is($standby->sql($CLAIM, role => 'app_executor', %source), 0, 'and is not sent again');
$standby->advance_clock(3600);
ok($standby->wait_until($EFFECTS, 'before timer', %source), 'other work goes on by itself');
$standby->wait_until_idle(%source);
$standby->fails_with('WS005', $READ_ON, 'a listener that was ahead is told', %source);
$standby->stop;

$node->advance_clock(3600);
is_held_until_activated($node, 'a template copy', database => 'twin');
$node->sql('DROP DATABASE twin; CREATE DATABASE plain');
$node->sql("\\i $directory/plain.sql", database => 'plain');
is_held_until_activated($node, 'a plain restore', database => 'plain');
$node->sql('DROP DATABASE plain; CREATE DATABASE parallel');
$node->command_ok([ 'pg_restore', '--jobs=3', '--exit-on-error', '--dbname=parallel', "$directory/archive" ], 'a restore');
is_held_until_activated($node, 'a parallel restore', database => 'parallel');

my $restored = start_from_backup('restored');
$restored->advance_clock(3600);
$restored->restart;
is_held_until_activated($restored, 'a base backup, restarted', %source);
$restored->restart;
is($restored->sql('SELECT wisp.activate()', %source), 'f', 'which stays active after another restart');

done_testing;
