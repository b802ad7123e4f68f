# What an agent's mode and list of tools let it do in a task.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;

$app->configure(
	q{SELECT wisp.put_agent('clerk');
	SELECT wisp.register_recipe(tool, jsonb_build_object('agent', 'clerk', 'steps', jsonb_build_array(
		'{"name": "look", "tool": "get_ticket", "arguments": {"id": 1}}'::jsonb,
		jsonb_build_object('name', 'write', 'tool', tool, 'arguments', '{"ticket_id": 1, "body": "x"}'::jsonb))))
	FROM unnest('{note,ask_note}'::text[]) tool});

sub start { return $app->as(ana => "SELECT wisp.start_task('$_[0]', '{}')") }

# The task's actions, once it has this state.
sub actions_when
{
	my ($task, $state) = @_;
	$app->node->wait_until("SELECT state FROM wisp.tasks WHERE id = '$task'", $state, person => 'ana');
	return $app->as(
		ana => "SELECT string_agg(concat_ws(': ', state, reason), ', ' ORDER BY step) FROM wisp.actions WHERE task_id = '$task'");
}

sub put { return $app->admin("SELECT wisp.put_agent('clerk', $_[0])") }

my $task = start('note');
is(actions_when($task, 'completed'), 'succeeded, succeeded', 'a new agent acts, with every tool');

my $seen = "SELECT tool, result IS NOT NULL FROM wisp.actions WHERE task_id = '$task' ORDER BY step";
is($app->as(ben => $seen), "get_ticket|t\nnote|f", "a colleague sees a task's actions, but no handler's result");
is($app->as(eve => $seen), 'get_ticket|t', "and only with the tool's permission");
is($app->as($_ => $seen), '', "$_ sees none") for qw(dev zoe);

put(q{tools => '{get_ticket,ask_note}'});
is(actions_when(start('note'), 'failed'), 'succeeded, denied: agent "clerk" does not have this tool', 'a list limits it');
put(q{instructions => 'Be brief.'});
like(actions_when(start('note'), 'failed'), qr/does not have this tool/, 'an argument left out keeps its value');
put(q{tools => '{}'});
is(actions_when(start('note'), 'failed'), 'denied: agent "clerk" does not have this tool', 'an empty list is no tools');

put(q{tools => '{*}', mode => 'shadow'});
is( actions_when(start('note'), 'failed'),
	'succeeded, denied: agent "clerk" is in shadow mode, and only proposes',
	'in shadow mode it only reads');
put(q{mode => 'off'});
like(start('note'), qr/^\w{5}: .*agent "clerk" is off/, 'when it is off no task starts');

put(q{mode => 'act'});
$task = start('ask_note');
actions_when($task, 'waiting');
put(q{mode => 'shadow'});
$app->as(ana => q{SELECT wisp.approve(id, digest) FROM wisp.approvals WHERE state = 'pending'});
like(actions_when($task, 'failed'), qr/denied: .*shadow mode/, 'the mode is checked again at release');

put(q{mode => 'act'});
$task = start('ask_note');
actions_when($task, 'waiting');
is($app->admin(q{SELECT wisp.drop_agent('clerk'), wisp.drop_agent('clerk')}), 't|f', 'it is dropped');
is(actions_when($task, qr/handed_off|failed/), 'succeeded, cancelled: agent "clerk" was dropped', 'which ends its calls');
is($app->notes('x'), 1, 'only the first task wrote');

like(put($_->[0]), qr/^$_->[1]/, $_->[0])
  for [ q{mode => 'wild'}, '22023: .*"mode"' ], [ q{tools => '{a b}'}, '22023: "tools"' ],
  [ q{tools => '{NULL}'}, '22004: "tools"' ], [ q{instructions => repeat('x', 300000)}, '54000: "instructions"' ];
like($app->admin(q{SELECT wisp.drop_agent('operator')}), qr/^55000/, 'a shipped agent cannot be dropped');
like($app->server(q{SELECT wisp.put_agent('operator', mode => 'act')}), qr/^42501/, 'only an administrator sets a mode');

done_testing;
