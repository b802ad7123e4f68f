# Each kind of step, and what joins them: inputs, "$from", "when", "after", "expect" and "retry".
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;
use WispTest::Tasks;

my $node = WispTest->start_node('main', estate => 1);
my $tasks = WispTest::Tasks->new($node);
my $app = $node->session(role => 'app_server');
$tasks->register_close_ticket(2);

sub run_steps
{
	my ($steps, $declared, $inputs) = @_;
	$tasks->register('steps', qq({"inputs": @{[ $declared // '{}' ]}, "steps": [$steps]}));
	return $tasks->start('steps', $inputs);
}

sub set_status
{
	my ($ticket, $status) = @_;
	return $app->query("UPDATE app.tickets SET status = '$status' WHERE id = $ticket");
}

subtest 'every kind of step' => sub {
	$tasks->register('close', <<'JSON');
{"inputs": {"ticket_id": {"type": "integer"}},
 "steps": [{"name": "look",  "tool": "get_ticket",   "arguments": {"id": {"$from": "$.inputs.ticket_id"}}},
           {"name": "close", "tool": "close_ticket", "arguments": {"ticket_id": {"$from": "$.steps.look.id"}},
            "when": "$.steps.look.status != \"closed\""},
           {"name": "pause", "wait": {"for": "5 min"}},
           {"name": "again", "tool": "get_ticket",   "arguments": {"id": {"$from": "$.inputs.ticket_id"}}},
           {"name": "held",  "check": "$.steps.again.status == \"closed\"", "retry": {"from": "look", "times": 1}},
           {"name": "note",  "model": {"agent": "operator", "prompt": "Say what happened."}}]}
JSON
	my @pair = map { $tasks->await($tasks->start('close', '{"ticket_id": 1}'), 'waiting pause timer') } 1 .. 2;
	$node->advance_clock(300);
	$tasks->reaches($_, 'completed note done', 'it runs to its end') for @pair;
	is($tasks->operations($pair[0]), 'look succeeded, close succeeded, again succeeded', 'the first closes');
	is($tasks->operations($pair[1]), 'look succeeded, again succeeded', 'the second skips that');
	is($tasks->closings, 1, 'one effect');

	my $task = $tasks->start('close', '{"ticket_id": 2}');
	for (1 .. 2)
	{
		$node->wait_until('SELECT status FROM app.tickets WHERE id = 2', 'closed');
		$tasks->await($task, 'waiting pause timer');
		set_status(2, 'open');
		$node->advance_clock(300);
	}
	$tasks->reaches($task, 'handed_off held unresolved', 'a check that keeps failing hands off');
	is($tasks->field($task, 'reason'), 'step "held": its check does not hold', 'why');
	is($tasks->closings, 2, 'after one retry');
};

subtest 'inputs' => sub {
	$tasks->register(
		'inputs', '{"steps": [{"name": "only", "check": "true"}], "inputs": {
			"id": {"type": "integer"}, "loud": {"type": "boolean", "default": false},
			"how": {"type": "string", "enum": ["soft", "hard"], "optional": true}}}');
	my %accepted = (
		'{"id": 7}' => '{"id": 7, "loud": false}',
		'{"id": " 7 ", "loud": "TRUE", "how": " Hard "}' => '{"id": 7, "how": "hard", "loud": true}',
		'{"id": 7.0, "how": null}' => '{"id": 7, "loud": false}');
	is($tasks->field($tasks->start('inputs', $_), 'inputs'), $accepted{$_}, $_) for sort keys %accepted;

	my %refused = (
		'{}' => qr/^22023: invalid inputs: "id" is required/,
		'{"id": "seven"}' => qr/^22023: invalid inputs: "id" must be an integer/,
		'{"id": 7, "lout": true}' => qr/^22023: invalid inputs: .*"lout"/,
		'[7]' => qr/^22023: "inputs" must be a JSON object/);
	like($tasks->refusal('inputs', $_), $refused{$_}, $_) for sort keys %refused;
	like($tasks->refusal('inputs', '{"how": "' . 'x' x 262_144 . '"}'), qr/^54000: "inputs"/, 'too large');
	like($tasks->refusal('input'), qr/^P0002: recipe "input" was not found/, 'no such recipe');
	is($tasks->sql(q{SELECT count(*) FROM wisp.tasks WHERE recipe = 'inputs'}), 3, 'a refusal leaves nothing');
};

subtest '$from' => sub {
	$tasks->session('app_admin')->query(
		q{CREATE FUNCTION app.echo(arguments jsonb) RETURNS jsonb LANGUAGE sql RETURN arguments;
		SELECT wisp.register_tool(name => 'echo', description => 'Echo.', tier => 1, permission => 'tickets:read',
			targets => '{}', handler => 'app.echo', parameters => '{"type": "object", "additionalProperties": true}')});
	my $task = run_steps(<<'JSON', '{"absent": {"type": "string", "optional": true}}');
{"name": "list", "tool": "list_ticket", "arguments": {"organization": "globex"}},
{"name": "echo", "tool": "echo", "arguments": {
  "a": {"$from": "$.steps.list.records[*].id"},
  "b": {"$from": "$.steps.list.records[*] ? (@.id == \"3\").id"},
  "c": {"$from": "$.steps.list.records[*] ? (@.id == \"9\").id"},
  "d": {"$from": "$.steps.list ? (@.records[*].id == \"4\").records[0].id"},
  "e": [1, {"f": {"$from": "$.steps.list.records.size()"}}],
  "g": {"$from": "$.inputs.absent"}}}
JSON
	$tasks->await($task, 'completed echo done');
	is( $tasks->sql("SELECT result FROM wisp.actions WHERE task_id = '$task' AND step = 'echo'"),
		'{"a": ["3", "4"], "b": ["3"], "c": [], "d": "3", "e": [1, {"f": 2}]}',
		'[*] gives an array, except in a filter; what is not found is left out');

	$task = run_steps('{"name": "echo", "tool": "echo", "arguments": {"$from": "$.inputs.n"}}',
		'{"n": {"type": "integer"}}', '{"n": 1}');
	$tasks->reaches($task, 'failed echo unresolved', 'arguments that are no object fail the task');
};

subtest 'after, expect and within' => sub {
	my $look = '"name": "look", "tool": "get_ticket", "arguments": {"id": 3}, "expect": "$.steps.look.status == \"closed\""';
	$tasks->reaches(run_steps("{$look}"), 'handed_off look unresolved', 'an unexpected result hands off');

	my $task = run_steps(qq({$look, "retry": {"from": "look", "times": 2}}));
	$tasks->await($task, 'handed_off look unresolved');
	is($tasks->operations($task), join(', ', ('look succeeded') x 3), 'after its retries');

	$task = $tasks->await(run_steps(qq({$look, "within": "1 h"})), 'waiting look timer');
	$node->advance_clock(3600);
	$tasks->reaches($task, 'handed_off look unresolved', '"within" gives up in the end');

	my $repeating = $tasks->await(run_steps(qq({$look, "within": "1 h"})), 'waiting look timer');
	my $delayed = $tasks->await(run_steps(qq({$look, "after": {"for": 600}})), 'waiting look timer');
	is($tasks->operations($delayed), '', '"after" comes before the call');
	set_status(3, 'closed');
	$node->advance_clock(600);
	$tasks->reaches($_, 'completed look done', 'the later read satisfies') for $repeating, $delayed;
};

subtest 'report' => sub {
	my $report = '{"name": "tell", "report": [
		{"when": "$.inputs.n == 0", "outcome": "no_action_needed", "summary": "Nothing."},
		{"when": "$.inputs.n < 5", "summary": ["Only ", {"$from": "$.inputs.n"}, "."]}]},
		{"name": "last", "check": "$.inputs.n != 2"}';
	my @expected = ('no_action_needed|Nothing.', 'done|Only 1.', 'unresolved|', (undef) x 2, 'done|');
	for my $n (0, 1, 2, 5)
	{
		my $task = run_steps($report, '{"n": {"type": "integer"}}', qq({"n": $n}));
		$node->wait_until("SELECT wisp.wait_for('$task')", qr/completed|handed_off/, person => 'ana');
		is($tasks->field($task, 'outcome, summary'), $expected[$n], "with $n");
	}
};

subtest 'a tool that fails, or is refused' => sub {
	$tasks->session('app_admin')->query(
		q{CREATE FUNCTION app.crumble() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE 'out of glue'; END $$;
		SELECT wisp.register_tool(name => 'crumble', description => 'Fail.', tier => 1,
			permission => 'tickets:read', targets => '{}', handler => 'app.crumble')});
	my $close = '{"name": "close", "tool": "close_ticket", "arguments": {"ticket_id": 4}}';
	my $task = run_steps(qq({"name": "try", "tool": "crumble"}, $close));
	$tasks->reaches($task, 'failed try unresolved', 'a failure fails the task');
	is($tasks->field($task, 'reason'), 'step "try": its tool failed: out of glue', 'why');

	$task = run_steps('{"name": "try", "tool": "crumble", "expect": "true", "within": "1 h"}');
	$tasks->await($task, 'waiting try timer');
	$tasks->cancel($task);
	is($tasks->field($task, 'reason'), 'Ana cancelled it', 'one that was to be tried again is no part of a later reason');

	$tasks->session('app_admin')->query(q{SELECT wisp.put_agent('operator', mode => 'shadow')});
	$task = run_steps($close);
	$tasks->reaches($task, 'failed close unresolved', 'so does a denial');
	like($tasks->field($task, 'reason'), qr/its call was denied: .*shadow mode/, 'why');
	is($tasks->closings, 0, 'and nothing more runs');
};

subtest 'the longest recipe' => sub {
	my $task = run_steps(join ', ', map { qq({"name": "s$_", "tool": "get_ticket", "arguments": {"id": 1}}) } 1 .. 200);
	$tasks->reaches($task, 'completed s200 done', 'it ends');
	is($tasks->operations($task), join(', ', map { "s$_ succeeded" } 1 .. 200), 'with each step once, in order');
};

done_testing();
