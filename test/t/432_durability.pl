# What has left the server survives a crash in the next moment, even with synchronous_commit off.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

# Nothing else writes WAL out in the meantime.
my $node = WispTest->start_node(
	'main',
	work => 1,
	settings => { autovacuum => 'off', synchronous_commit => 'off', wal_writer_delay => '10s' });
my $LOG = 'SELECT cursor, type, subject_id FROM wisp.events_after()';
my $CLAIM = q{SELECT count(*) FROM wisp.claim_commands('executor')};

my $listener = $node->session(role => 'app_listener');
my $app = $node->session(role => 'app_server');
$app->begin_as('ana');
my $task = $app->query(q{SELECT wisp.start_task('notes', '{"label": "x"}')});
$listener->query(qq{LISTEN "$task"});
$app->query('COMMIT');
1 until $listener->next_notification->{payload} =~ /completed/;
my $heard = $listener->query($LOG);

# With the switch off, the steps cannot simply run again.
$node->crash;
$node->append_conf('postgresql.conf', 'wisp.agents_enabled = off');
$node->start;
is($node->sql($LOG, role => 'app_listener'), $heard, 'events that were heard are still there');
is($node->sql('SELECT count(*) FROM app.effects'), 3, 'as are the effects that they told of');

$node->set('wisp.agents_enabled' => 'on');
$node->sql(q{SELECT wisp.call_tool('send')}, person => 'ana');
$node->wait_until_idle;

# The publisher's own commit would flush the claim's.
my $holder = $node->session;
$holder->query('BEGIN; LOCK wisp_private.event_log');
is($node->sql($CLAIM, role => 'app_executor'), 1, 'a command is handed out');
$node->crash_and_restart;
is($node->sql($CLAIM, role => 'app_executor'), 0, 'and not again after a crash');

done_testing;
