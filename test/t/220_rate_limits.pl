# Rate limits and idempotency keys, one call at a time and from many sessions.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;
my $node = $app->node;

$app->configure(
	q{SELECT wisp.register_tool(name, 'A test.', 3, 'tickets:write', '{"ticket_id": "ticket"}', 'supervised',
		'app.note', rate_limit => 2, rate_window => '1 hour')
	FROM unnest('{scarce,read_committed,repeatable_read,serializable}'::text[]) name});
my $note = '{"ticket_id": 1, "body": "x"}';

subtest 'a sliding window' => sub {
	like($app->try(ana => scarce => { ticket_id => 5, body => 'x' }), qr/not found/, 'a refused call does not count');
	$app->as(ana => "SELECT * FROM wisp.explain_call('scarce', '$note')");
	my $first = $app->call(ana => scarce => $note);
	$node->advance_clock(1800);
	my $second = $app->call(ana => scarce => $note);
	is($app->look($second), 'pending_approval', 'nor does an explanation');

	my ($resets_at) = $app->try(ana => scarce => $note) =~ /^denied: tool rate limit exceeded; it resets at (.*)/;
	is( $app->as(
			ana => "SELECT '$resets_at' - created_at BETWEEN '59 min' AND '1 hour' FROM wisp.actions WHERE id = '$first'"),
		't',
		'the third is told when the first leaves the window');
	is($app->try(ben => scarce => $note), 'pending_approval', 'each person has a window');
	$app->approve(ana => $second);
	is($app->outcome($second), 'succeeded: "x"', 'a release is not counted again');

	$node->advance_clock(1801);
	is($app->try(ana => scarce => $note), 'pending_approval', 'the first has left');
	like($app->try(ana => scarce => $note), qr/rate limit exceeded/, 'the second has not');
};

# Each session takes its snapshot, and then all run the SQL. Gives what those that committed printed.
sub race
{
	my ($level, $sql) = @_;
	my @sessions = map { $node->session(role => 'app_server') } 1 .. 5;
	$_->query("BEGIN ISOLATION LEVEL $level; SELECT wisp.act_as('ana')") for @sessions;
	$_->submit("$sql; COMMIT") for @sessions;
	return map {
		my $session = $_;
		my $answer = eval { $session->answer };
		$answer // ($@ =~ /SQL failed: 40001/ && $level ne 'read committed' ? () : die $@);
	} @sessions;
}

for my $level ('read committed', 'repeatable read', 'serializable')
{
	my $tool = $level =~ tr/ /_/r;
	race($level, "SELECT wisp.call_tool('$tool', '$note')") for 1 .. 3;
	is($app->as(ana => "SELECT count(*) FROM wisp.actions WHERE tool = '$tool' AND state <> 'denied'"),
		2, "the limit holds at $level");

	my %ids = map { $_ => 1 }
	  race($level, qq{SELECT wisp.call_tool('note', '{"ticket_id": 1, "body": "$level"}', idempotency_key => '$level')});
	is(keys %ids, 1, "one key gives one action at $level");
	$node->wait_until("SELECT state FROM wisp.actions WHERE arguments->>'body' = '$level'", 'succeeded', person => 'ana');
	is($app->notes($level), 1, 'and one effect');
}

subtest 'idempotency keys' => sub {
	my $id = $app->call(cleo => scarce => $note, key => 'k');
	is($app->call(cleo => scarce => '{"body":"x","ticket_id":1}', key => 'k'), $id, 'a repeat gives the same action');
	is($app->try(cleo => scarce => $note), 'pending_approval', 'and is not counted');
	like($app->call(cleo => scarce => { ticket_id => 2, body => 'x' }, key => 'k'), qr/^WS006/, 'other arguments');
	like($app->call(cleo => note => $note, key => 'k'), qr/^WS006/, 'another tool');
	like($app->call(cleo => scarce => $note, key => 'k', grant => $app->as(cleo => 'SELECT wisp.create_grant()')),
		qr/^WS006/, 'another grant');
	is($app->try(ben => note => $note, key => 'k'), 'succeeded: "x"', 'each person has their own keys');
	like($app->call(cleo => nothing => '{}', key => 'spare'), qr/^P0002/, 'a call that raises an error');
	is($app->try(cleo => note => $note, key => 'spare'), 'succeeded: "x"', 'does not use up its key');
};

done_testing;
