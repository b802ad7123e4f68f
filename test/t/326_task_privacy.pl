# What a handler gave can be about anything that was in reach, wherever it is passed on to.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;
$app->configure(
	q{CREATE FUNCTION app.similar(ticket_id bigint) RETURNS text LANGUAGE sql
		AS 'SELECT subject FROM app.tickets WHERE id = 3';
	CREATE FUNCTION app.merge(ticket_id bigint) RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		RAISE 'cannot merge %', app.similar(ticket_id);
	END $$;
	SELECT wisp.register_tool(name, 'Look further.', 1, 'tickets:read', '{"ticket_id": "ticket"}',
		handler => 'app.' || name) FROM unnest('{similar, merge}'::text[]) name;
	SELECT wisp.register_recipe('relate', '{"steps": [
		{"name": "a", "tool": "similar", "arguments": {"ticket_id": 1}},
		{"name": "b", "tool": "note", "arguments": {"ticket_id": 1, "body": {"$from": "$.steps.a"}}},
		{"name": "c", "tool": "merge", "arguments": {"ticket_id": 1}}]}')});

my $task = $app->as(ben => q{SELECT wisp.start_task('relate')});
$app->node->wait_until("SELECT wisp.wait_for('$task')", 'failed', person => 'ben');

# The task is about a ticket of acme, and the subject is that of a ticket of globex.
sub mentions
{
	my ($person, %options) = @_;
	my $page = $app->as($person, "SELECT wisp.task('$task')", %options);
	like($page, qr/"step": "c"/, "$person sees the task");
	return scalar(() = $page =~ /New laptop/g);
}

is(mentions('ben'), 5, 'its person sees two results, the arguments, the error and the reason');
is(mentions('cleo'), 0, 'a colleague with acme alone sees none');
is(mentions('ben', organization => 'acme'), 0, 'nor does its person, signed in at acme');
$app->server(q{SELECT wisp.put_person('ben', 'northwind', reach => '{"permissions": ["*"], "organizations": ["acme"]}')});
is(mentions('ben'), 0, 'or after losing globex');

done_testing;
