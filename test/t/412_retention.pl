# What is finished goes after wisp.retention, and what is still needed stays.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node('main', work => 1, settings => { 'wisp.coordinator_tick' => '1h' });
my $DAY = 24 * 3600;
my @TABLES = qw(task task_record action idempotency_key signal attachment counted_call offer);
my $COUNTS = "SELECT concat_ws(' ', "
  . join(', ', map { "(SELECT '$_=' || count(*) FROM wisp_private.$_ HAVING count(*) > 0)" } @TABLES) . ')';

sub rows_become
{
	my ($expected, $name) = @_;
	return is($node->wait_until($COUNTS, $expected), $expected, $name);
}

$node->sql(
	q{SELECT wisp.register_tool(name => 'limited', description => 'Note.', tier => 2, rate_limit => 5,
		rate_window => '5 min', permission => 'tickets:write', targets => '{}', handler => 'app.note');
	SELECT wisp.register_tool(name => 'patient', description => 'Ask.', tier => 3, approval_ttl => '1 year',
		permission => 'tickets:write', targets => '{}', handler => 'app.note');
	SELECT wisp.register_recipe('look', '{"inputs": {"id": {"type": "string"}}, "steps": [
		{"name": "look", "tool": "get_ticket", "arguments": {"id": {"$from": "$.inputs.id"}}}]}')},
	role => 'app_admin');
$node->sql(
	q{SELECT wisp.start_task('look', '{"id": "1"}', idempotency_key => 'once');
	SELECT wisp.call_tool('limited', '{"label": "x"}');
	SELECT wisp.call_tool('patient', '{"label": "x"}');
	SELECT wisp.call_tool('send');
	SELECT count(wisp.call_tool('note', '{"label": "x"}')) FROM generate_series(1, 2500)},
	person => 'ana');
my ($id, $lease) = split /\|/, $node->sql(q{SELECT id, lease FROM wisp.claim_commands('one')}, role => 'app_executor');
$node->sql("SELECT wisp.complete_command('$id', '$lease', '{}', 'picture', 'image/png')", role => 'app_executor');
$node->sql(q{SELECT wisp.cancel_action(wisp.call_tool('send'))}, person => 'ana');
$node->sql(
	q{SELECT wisp.signal('alert', 'acme', 'No key');
	SELECT wisp.signal('alert', 'acme', 'Still raised', key => 'raised');
	SELECT wisp.signal('alert', 'acme', 'Over', key => 'over');
	SELECT wisp.clear_signal('over')},
	role => 'app_server');
$node->wait_until_idle;

my $history = 'task=1 task_record=1 action=2505 idempotency_key=1 signal=4';
$node->set('wisp.retention' => '36500d');
rows_become("$history attachment=1 counted_call=1", 'the offer of a cancelled command goes at once');
$node->set('wisp.retention' => undef);
my $holder = $node->session;
$holder->query('BEGIN; LOCK wisp_private.signal IN SHARE MODE');
$node->advance_clock(2 * 3600);
rows_become("$history attachment=1", 'a counted call goes after its window, though another table is locked');
$holder->query('COMMIT');
$node->advance_clock($DAY);
rows_become($history, 'an attachment after a day');

$node->advance_clock(88 * $DAY);
$node->sql(q{SELECT wisp.call_tool('note', '{"label": "recent"}')}, person => 'ana');
$node->wait_until_idle;
is($node->sql($COUNTS), $history =~ s/2505/2506/r, 'the rest is there after 89 days');

$node->advance_clock(2 * $DAY);
rows_become('action=2 signal=1', 'and goes after 90, without waiting for more ticks');
is($node->sql('SELECT tool, state FROM wisp.actions ORDER BY tool', person => 'ana'),
	"note|succeeded\npatient|pending_approval", 'recent and unfinished work stays');
is($node->sql('SELECT summary FROM wisp_private.signal'), 'Still raised', 'as does a signal that is raised');
ok($node->wait_until('SELECT count(DISTINCT subject_id) FROM wisp.events_after()', 1, role => 'app_listener'),
	'old events go');

$node->set('wisp.retention' => '1d');
rows_become('action=1 signal=1', 'the setting shortens it');
ok(!$node->log_contains(qr/ERROR/), 'nothing failed');

done_testing;
