# status() says what is wrong, and only then.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node('main', work => 1);
my $FAULTS = q{SELECT string_agg(name, ' ') FROM wisp.status() WHERE NOT ok};

sub faults_become
{
	my ($expected, $name) = @_;
	return is($node->wait_until($FAULTS, $expected, role => 'app_monitor'), $expected, $name);
}

sub detail_of
{
	my ($name) = @_;
	return $node->sql("SELECT detail FROM wisp.status() WHERE name = '$name'", role => 'app_monitor');
}

faults_become('', 'all is well');
is( $node->sql(q{SELECT string_agg(name, ' ') FROM wisp.status()}, role => 'app_admin'),
	'installation launcher coordinator publisher worker_slots switches clock queue outbox commands listeners',
	'the checks');
$node->fails_with('42501', 'SELECT wisp.status()', "not for $_", role => $_) for qw(outsider app_server);
$node->fails_with('42501', 'SELECT wisp.activate()', 'a monitor cannot activate', role => 'app_monitor');

my $listener = $node->session(role => 'outsider');
my $bystander = $node->session(role => 'outsider');
my $pid = $listener->query(q{SET application_name = 'sleepy'; SELECT pg_backend_pid()});
$bystander->query('LISTEN wisp_events; UNLISTEN *; BEGIN');
$listener->query('LISTEN wisp_events; BEGIN');
$node->sql(q{SELECT wisp.start_task('notes', '{"label": "x"}')}, person => 'ana') for 1 .. 5;
$node->wait_until_idle;
is($node->sql('SELECT count(*) FROM app.effects'), 15, 'a listener idle in a transaction holds up no work');
faults_become('listeners', 'but is a fault');
like(detail_of('listeners'), qr/^idle in a transaction: pid $pid \(sleepy\);/, 'and it alone is named');
$listener->query('COMMIT');
is($listener->next_notification->{channel}, 'wisp_events', 'it hears once it has committed');
faults_become('', 'which clears the fault');

$node->set('wisp.agents_enabled' => 'off');
faults_become('switches', 'the kill switch');
$node->set('wisp.agents_enabled' => undef);

$node->sql(q{SELECT wisp.start_task('later', '{"label": "x"}')}, person => 'ana');
$node->wait_until_idle;
$node->without_workers(
	sub {
		$node->sql(q{SELECT wisp.call_tool('send', '{"label": "Printer jam"}')}, person => 'ana');
		faults_become('coordinator publisher', 'stopped workers');
		$node->advance_clock(2 * 3600);
		faults_become('coordinator publisher clock queue outbox commands', 'and what piles up without them');
		is(detail_of('commands'), '1 waiting for an executor, 1 of them for over a minute', 'with counts');
		unlike($node->sql('SELECT * FROM wisp.status()', role => 'app_monitor'),
			qr/northwind|\bana\b|Printer/, "and no tenant's text");
	});
$node->wait_until(q{SELECT count(*) FROM app.effects}, 16);
$node->sql(q{SELECT wisp.claim_commands('executor')}, role => 'app_executor');
faults_become('clock', 'the workers catch up');

done_testing;
