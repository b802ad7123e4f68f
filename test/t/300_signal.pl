# Tasks that wait for signals, which come from the application, its triggers and its tools.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;
use WispTest::Tasks;

my $node = WispTest->start_node('main', estate => 1);
my $tasks = WispTest::Tasks->new($node);
my $app = $node->session(role => 'app_server');

for my $what (qw(signal cleared))
{
	$tasks->register(
		$what, qq({"inputs": {"key": {"type": "string", "optional": true}}, "steps": [
			{"name": "wait", "wait": {"$what": {"\$from": "\$.inputs.key"}, "timeout": "1 h"}}]}));
}

sub start
{
	my ($recipe, $key, %options) = @_;
	return $tasks->start($recipe, qq({"key": "$key"}), %options);
}

sub parked
{
	my (@arguments) = @_;
	return $tasks->await(start(@arguments), 'waiting wait signal');
}

sub raise
{
	my ($key, $organization) = @_;
	return "SELECT wisp.signal('alert', '@{[ $organization // 'acme' ]}', 'Down', key => '$key')";
}

my $DONE = 'completed wait done';

subtest 'raised and cleared' => sub {
	my @raised = map { parked('signal', 'disk') } 1 .. 2;
	my $cleared = parked('cleared', 'disk');
	$app->query(raise(' disk '));
	$tasks->reaches($_, $DONE, 'every task that waits for it goes on') for @raised;
	$tasks->reaches(start('signal', 'disk'), $DONE, 'one that is already raised needs no wait');
	is($tasks->status($cleared), 'waiting wait signal', 'raising does not clear');
	$app->query(q{SELECT wisp.clear_signal('disk')});
	$tasks->reaches($cleared, $DONE, 'clearing does');
	$tasks->reaches(start('signal', 'disk'), 'waiting wait signal', 'one that was over before the task does not count');
};

subtest 'no key' => sub {
	$tasks->reaches($tasks->start('cleared'), $DONE, 'there is nothing to clear');
	$tasks->reaches($tasks->start('signal'), 'handed_off wait unresolved', 'and nothing can come');
};

subtest 'just before the wait' => sub {
	$tasks->register(
		'later', '{"steps": [{"name": "rest", "wait": {"for": "1 min"}},
			{"name": "wait", "wait": {"signal": "blip"}}]}');
	my $task = $tasks->await($tasks->start('later'), 'waiting rest timer');
	$app->query(raise('blip') . q{; SELECT wisp.clear_signal('blip')});
	$node->advance_clock(60);
	$tasks->reaches($task, $DONE, 'one that came and went during the task counts');

	$app->query('BEGIN; ' . raise('slow'));
	$task = parked('signal', 'slow');
	$app->query('COMMIT');
	$tasks->reaches($task, $DONE, 'so does one that was raised before the wait, and commits after it');

	# Each signal commits up to 2 ms after its task, which is when a worker is parking that.
	$app->query(
		q{DO $$ BEGIN FOR n IN 1 .. 300 LOOP
			PERFORM wisp.act_as('ben', mfa_at => wisp.now());
			PERFORM wisp.start_task('signal', jsonb_build_object('key', 'race ' || n));
			COMMIT;
			PERFORM wisp.signal('alert', 'acme', 'Down', key => 'race ' || n);
			DECLARE until timestamptz = clock_timestamp() + n % 100 * interval '20 us';
			BEGIN WHILE clock_timestamp() < until LOOP END LOOP; END;
			COMMIT;
		END LOOP; END $$});
	ok($node->wait_until(q{SELECT count(*) FROM wisp.tasks WHERE state = 'completed'}, 300, person => 'ben'),
		'none of 300 races is lost');
};

subtest 'out of reach' => sub {
	my $task = parked('signal', 'theirs', person => 'cleo');
	my $witness = parked('signal', 'theirs');
	$app->query(raise('theirs', $_)) for qw(initech globex);
	$tasks->await($witness, $DONE);
	$node->advance_clock(3600);
	$tasks->reaches($task, 'handed_off wait unresolved', "another organization's or partner's is never heard");
	is($tasks->field($task, 'reason'), 'step "wait": the signal did not come in time', 'so the wait times out');
};

$tasks->register_close_ticket(2);
$tasks->session('app_admin')->query(
	q{CREATE FUNCTION app.report() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		IF NEW.status = 'closed' THEN
			PERFORM wisp.clear_signal('open ' || NEW.id);
			PERFORM wisp.signal('closed', coalesce(TG_ARGV[0], NEW.org_id), NEW.subject, key => 'closed ' || NEW.id);
		ELSE
			PERFORM wisp.signal('reopened', NEW.org_id, NEW.subject, key => 'open ' || NEW.id);
		END IF;
		RETURN NULL;
	END $$;
	CREATE TRIGGER report AFTER UPDATE ON app.tickets FOR EACH ROW EXECUTE FUNCTION app.report()});

sub close_with_tool
{
	my ($ticket) = @_;
	my $action = $tasks->sql(qq{SELECT wisp.call_tool('close_ticket', '{"ticket_id": $ticket}')}, person => 'cleo');
	$node->wait_until("SELECT wisp.wait_for('$action')", qr/succeeded|failed/, person => 'cleo');
	return $tasks->sql("SELECT state, reason FROM wisp.actions WHERE id = '$action'", person => 'cleo');
}

subtest 'from a trigger' => sub {
	my $task = parked('signal', 'open 1');
	my $other = $node->session(role => 'app_server');
	$other->query('BEGIN; ' . raise('open 1'));
	$app->query(q{SET lock_timeout = 1; UPDATE app.tickets SET status = 'open' WHERE id = 1; RESET lock_timeout});
	$tasks->reaches($task, $DONE, 'it is heard, and does not wait for another of the same key');
};

subtest 'from a trigger that a tool fires' => sub {
	my @waiting = (parked('cleared', 'open 1'), parked('signal', 'closed 1'));
	is(close_with_tool(1), 'succeeded|', 'the tool runs');
	$tasks->reaches($_, $DONE, 'and is heard') for @waiting;

	$app->query(raise('open 2', 'globex'));
	is(close_with_tool(2), 'succeeded|', "a tool that clears a key outside its person's reach");
	is($app->query(q{SELECT wisp.clear_signal('open 2')}), 't', 'leaves it raised');

	$tasks->session('app_admin')->query(
		q{CREATE OR REPLACE TRIGGER report AFTER UPDATE ON app.tickets FOR EACH ROW EXECUTE FUNCTION app.report('globex')});
	is(close_with_tool(2), 'failed|organization "globex" was not found', 'and one that signals there fails');
};

done_testing();
