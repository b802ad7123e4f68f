# The record of a task, and who may start, see and cancel one.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;
use WispTest::Tasks;

my $node = WispTest->start_node('main', estate => 1);
my $tasks = WispTest::Tasks->new($node);
my $MISSING = '01900000-0000-7000-8000-000000000000';

sub put_person
{
	my ($id, $reach) = @_;
	return $tasks->session('app_server')
	  ->query("SELECT wisp.put_person(id => '$id', partner => 'northwind', name => '$id', reach => '$reach')");
}
put_person('fay', '{"permissions": ["devices:*", "tickets:*"], "organizations": "all"}');
put_person('gil', '{"permissions": ["ai_agents:read"], "organizations": "all"}');

# The result of a tool call, or why it was refused.
sub call
{
	my ($tool, $arguments, %options) = @_;
	my $action = $tasks->sql("SELECT wisp.call_tool('$tool', '$arguments')", %options);
	$node->wait_until("SELECT wisp.wait_for('$action')", qr/succeeded|denied|failed/, %options);
	return $tasks->sql("SELECT coalesce(result::text, reason) FROM wisp.actions WHERE id = '$action'", %options);
}

$tasks->register('inspect', <<'JSON');
{"inputs": {"id": {"type": "string"}}, "steps": [
  {"name": "get", "tool": "get_device", "arguments": {"id": {"$from": "$.inputs.id"}}},
  {"name": "list", "tool": "list_device"},
  {"name": "rest", "wait": {"for": "1 h"}}]}
JSON

sub inspect
{
	my ($device, %options) = @_;
	return $tasks->await($tasks->start('inspect', qq({"id": "$device"}), %options), 'waiting rest timer');
}
my $berlin = inspect('acme-web');
my $paris = inspect('acme-db');
my $globex = inspect('globex-web');

subtest 'the record' => sub {
	is( $tasks->sql(
			qq{SELECT t ->> 'state', t ->> 'phase', t ->> 'waiting_on', t ->> 'outcome', t ->> 'handled_by',
				t ->> 'done_for', t -> 'inputs', t -> 'records', t -> 'runs', t #>> '{operations, 0, tool}',
				t #>> '{operations, 0, result, label}' FROM wisp.task('$berlin') t}),
		'waiting|rest|timer||operator|Ana|{"id": "acme-web"}|[{"id": "acme-web", "kind": "device"}]|[]|get_device|web.acme.example',
		'the task page');
	my $newer = inspect('acme-web', person => 'cleo');
	is($tasks->sql(q{SELECT id, done_for FROM wisp.tasks_for('Device', ' acme-web ')}),
		"$newer|Cleo\n$berlin|Ana", "a device's feed, newest first");
	$tasks->cancel($newer);
	like(call('get_task', qq({"id": "$berlin"}), person => 'dev'), qr/"status": "waiting"/, 'get_task');
	is_deeply([ call('list_task', '{"status": "waiting"}', person => 'cleo') =~ /"id": "(.*?)"/g ],
		[ $berlin, $paris ], 'list_task');
};

my @outsiders = (
	[ 'another organization', $globex, 'globex-web', person => 'cleo' ],
	[ 'another site', $paris, 'acme-db', person => 'dev' ],
	[ 'another partner', $berlin, 'acme-web', person => 'zoe' ],
	[ 'a sign-in to another organization', $globex, 'globex-web', person => 'ana', organization => 'acme' ],
	[ 'no ai_agents:read', $berlin, 'acme-web', person => 'fay' ]);
for my $outsider (@outsiders)
{
	my ($name, $task, $device, %options) = @$outsider;
	subtest "hidden from $name" => sub {
		for my $function (qw(task cancel_task wait_for))
		{
			my ($hidden, $missing) = map { $tasks->error_of("SELECT wisp.$function('$_')", %options) =~ s/$_/ID/r } $task, $MISSING;
			like($hidden, qr/^P0002/, "$function does not find it");
			is($hidden, $missing, 'just as a missing one');
		}
		is( $tasks->sql(
				qq{SELECT id FROM wisp.tasks WHERE id = '$task' UNION ALL SELECT id FROM wisp.tasks_for('device', '$device')
				UNION ALL SELECT id FROM wisp.actions WHERE task_id = '$task'}, %options),
			'', 'no view or feed has it');
		is(call('get_task', qq({"id": "$task"}), %options), call('get_task', qq({"id": "$MISSING"}), %options), 'nor get_task');
		unlike(call('list_task', '{}', %options), qr/$task/, 'nor list_task');
	};
}
is($node->sql('SELECT count(*) FROM wisp.tasks', role => 'app_server'), 0, 'no identity, no tasks');

subtest 'a colleague' => sub {
	my $page = "SELECT wisp.task('$berlin')";
	like($tasks->sql($page), qr/globex/, "ana's task listed every device");
	my $seen = $tasks->sql($page, person => 'dev');
	like($seen, qr/web\.acme\.example.*list_device/, 'dev sees each operation, and what it read of his device');
	unlike($seen, qr/globex|db\.acme/, 'but not the list');
	unlike($tasks->sql($page, person => 'gil'), qr/\.example/, 'gil, who may not read devices, sees no result');

	$tasks->register('roam', <<'JSON');
{"steps": [{"name": "near", "tool": "get_device", "arguments": {"id": "acme-web"}},
  {"name": "rest", "wait": {"signal": "go"}},
  {"name": "list", "tool": "list_device", "arguments": {"organization": "globex"}},
  {"name": "far", "tool": "get_device", "arguments": {"id": {"$from": "$.steps.list.records[0].id"}}}]}
JSON
	my $task = $tasks->await($tasks->start('roam'), 'waiting rest signal');
	is($tasks->error_of("SELECT wisp.task('$task')", person => 'cleo'), '', 'a task that is all in reach');
	$tasks->sql(q{SELECT wisp.signal('go', 'acme', 'Go', key => 'go')});
	$tasks->await($task, 'completed far done');
	like($tasks->error_of("SELECT wisp.task('$task')", person => 'cleo'), qr/^P0002/, 'is hidden once it goes further');
	is($tasks->sql(q{SELECT id FROM wisp.tasks_for('device', 'globex-web') LIMIT 1}), $task, 'and joins that feed');

	$tasks->register('aimless', '{"steps": [{"name": "list", "tool": "list_ticket"}]}');
	$task = $tasks->await($tasks->start('aimless', '{}', person => 'cleo'), 'completed list done');
	like($tasks->error_of("SELECT wisp.task('$task')"), qr/^P0002/, "one about no record is its own person's alone");
};

subtest 'starting' => sub {
	my $refusal = sub { $tasks->refusal('inspect', '{"id": "' . shift() . '"}', @_) };
	like($refusal->('acme-web', person => 'eve'), qr/^42501: .*"ai_agents:write"/, 'takes ai_agents:write');
	like($refusal->('acme-web', mfa_age => undef), qr/^WS001/, 'and MFA');
	like($refusal->('acme-web', mfa_age => 301), qr/^WS001/, 'in the last five minutes');
	is($refusal->('acme-web', mfa_age => 200), '', 'which is enough');
	like($refusal->('acme-db', person => 'dev'), qr/^P0002/, 'a record out of reach is not found');
	is($refusal->('acme-db', person => 'dev'), $refusal->('nowhere', person => 'dev'), 'just as a missing one');

	put_person('hal', '[{"permissions": ["devices:*"], "organizations": "all"}, {"permissions": ["ai_agents:*"], "organizations": ["acme"]}]');
	like($refusal->('globex-web', person => 'hal'), qr/^P0002/, 'the permission must cover the record');
	my $grant = $tasks->sql(q{SELECT wisp.create_grant('acme')});
	like($refusal->('globex-web', grant => $grant), qr/^P0002/, 'and so must the grant');
	like($refusal->('acme-web', grant => $grant, person => 'ben'), qr/^P0002/, "which cannot be somebody else's");
	$node->fails_with('42501', q{SELECT wisp.start_task('aimless')}, 'no identity', role => 'app_server');
};

subtest "cancelling another person's task" => sub {
	like($tasks->error_of("SELECT wisp.cancel_task('$berlin')", person => 'eve'), qr/^42501/, 'reading is not enough');
	is($tasks->sql("SELECT wisp.cancel_task('$berlin')", person => 'dev', mfa_age => undef),
		'cancelled', 'it takes ai_agents:write, and no MFA');
	is($tasks->field($berlin, 'reason'), 'Dev cancelled it', 'the record says who');
};

subtest "one's own task, without ai_agents:read" => sub {
	my %ida = (person => 'ida');
	put_person('ida', '{"permissions": ["ai_agents:write", "tickets:read"], "organizations": "all"}');
	put_person('jo', '{"permissions": ["ai_agents:write", "tickets:read"], "organizations": "all"}');
	$tasks->register('rests', '{"steps": [{"name": "look", "tool": "get_ticket", "arguments": {"id": 1}},
		{"name": "rest", "wait": {"for": "1 h"}}]}');
	my $task = $tasks->start('rests', '{}', %ida);
	my $aimless = $tasks->sql(q{SELECT wisp.start_task('aimless', NULL)}, %ida);
	my $wait = "SELECT wisp.wait_for('$task', '0')";
	my $cancel = "SELECT wisp.cancel_task('$task')";

	is($tasks->sql("SELECT wisp.wait_for('$aimless')", %ida), 'completed', 'is waited for; NULL is no inputs');
	is($tasks->error_of($wait, %ida, organization => 'acme'), '', 'also inside a sign-in');
	like($tasks->error_of("SELECT wisp.task('$task')", %ida), qr/^P0002/, 'but not read');
	for my $sql ($wait, $cancel, "SELECT wisp.wait_for('$aimless')", "SELECT wisp.cancel_task('$aimless')")
	{
		like($tasks->error_of($sql, %ida, organization => 'globex'), qr/^P0002/, 'not outside the sign-in');
		like($tasks->error_of($sql, person => 'jo'), qr/^P0002/, 'nor by a colleague');
	}

	put_person('ida', '{"permissions": ["ai_agents:write"], "organizations": ["globex"]}');
	like($tasks->error_of($wait, %ida), qr/^P0002/, 'waiting takes the permission over its records');
	put_person('ida', '[]');
	is($tasks->sql($cancel, %ida), 'cancelled', 'cancelling takes none');
	put_person('ida', '{"permissions": ["tickets:read"], "organizations": "all"}');
	is($tasks->sql($cancel, %ida, organization => 'acme'), 'cancelled', 'inside a sign-in either');
};

like($tasks->error_of(q{SELECT wisp.tasks_for('unicorn', '1')}), qr/^P0002: kind "unicorn"/, 'the feed of an unknown kind');

done_testing();
