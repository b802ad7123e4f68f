# Approvals: who sees them, who decides, and what an approval covers.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;
my $node = $app->node;

sub ask { return $app->call($_[0], $_[1], { ticket_id => $_[3] // 1, body => $_[2] }) }
sub card { return $app->as($_[0], "SELECT $_[2] FROM wisp.approvals WHERE id = '$_[1]'") }

# Who can select the row.
sub viewers
{
	my ($view, $id) = @_;
	return join ' ',
	  grep { $app->as($_, "SELECT count(*) FROM wisp.$view WHERE id = '$id'") } qw(ana ben cleo dev eve fay zoe);
}

$app->server(
	q{SELECT wisp.put_person('fay', 'northwind', 'Fay',
		'{"permissions": ["tickets:write", "approvals:decide"], "organizations": ["acme"]}')});

subtest 'supervised' => sub {
	my ($first, $second) = map { ask(cleo => ask_note => $_) } qw(first second);
	is( card(cleo => $first, 'state, approval, summary, target_labels, requester, can_decide'),
		'pending|supervised|ask_note on Printer jam, body "first"|{"Printer jam"}|cleo|t',
		'the card says what is asked');
	is(viewers($_ => $first), 'cleo', "only she sees it in $_") for qw(approvals actions);
	like($app->approve($_ => $first), qr/^P0002/, "$_ cannot approve it") for qw(ana zoe);
	like($app->as(ana => "SELECT wisp.reject('$first')"), qr/^P0002/, 'nor reject it');
	like($app->as(cleo => "SELECT wisp.approve('$second', digest) FROM wisp.approvals WHERE id = '$first'"),
		qr/^WS004/, "another call's digest is refused");

	is($app->approve(cleo => $second, mfa_age => undef), 'approved', 'she approves, with no step-up');
	is($app->outcome($second), 'succeeded: "second"', 'the second runs');
	is($app->look($first), 'pending_approval', 'and only the second');
	like($app->approve(cleo => $second), qr/^55000/, 'it cannot be approved twice');
	is($app->notes('second'), 1, 'it ran once');

	is($app->as(cleo => "SELECT wisp.reject('$first', 'not now')"), 'rejected', 'she rejects');
	is($app->look($first), 'rejected: not now', 'the action has her reason');
	like($app->approve(cleo => $first), qr/^55000/, 'the first decision stands');
	is($app->notes('first'), 0, 'it never ran');
};

subtest 'four-eyes' => sub {
	my $id = ask(ana => pair_note => 'pair');
	is(viewers($_ => $id), 'ana ben fay', "she and those who may decide see it in $_") for qw(approvals actions);
	is(viewers(approvals => ask(ana => pair_note => 'far', 3)), 'ana ben', 'deciding takes reach over the target');
	is(join(' ', map { card($_ => $id, 'can_decide') } qw(ana ben fay)), 'f t t', 'can_decide');
	like($app->approve(ana => $id), qr/^42501/, 'not even an administrator approves her own');
	like($app->approve(cleo => $id), qr/^P0002/, "the tool's permission is not enough");
	like($app->approve(ben => $id, organization => 'globex'), qr/^P0002/, 'nor is a sign-in elsewhere');
	like($app->approve(ben => $id, mfa_age => $_), qr/^WS001/, 'it takes a recent MFA') for undef, 301;
	like($app->as(ben => "SELECT wisp.cancel_action('$id')"), qr/^42501/, 'a decider cannot cancel it');

	$app->server(q{SELECT wisp.put_person('ben', 'northwind', suspended => true)});
	like($app->approve(ben => $id), qr/^P0002/, 'eligibility is worked out when deciding');
	$app->server(q{SELECT wisp.put_person('ben', 'northwind', suspended => false)});

	is($app->approve(fay => $id), 'approved', 'a second person approves');
	is($app->outcome($id), 'succeeded: "pair"', 'it runs');
	is(card(ana => $id, 'state, decided_by'), 'approved|fay', 'the card says who did');
	is($app->as(fay => "SELECT state, result FROM wisp.actions WHERE id = '$id'"),
		'succeeded|', "a handler's result is for its own person");

	$app->server(
		q{SELECT wisp.put_person('yan', 'contoso', 'Yan', '{"permissions": ["*"], "organizations": "all"}',
			mfa_enrolled => false)});
	my $alone = ask(zoe => pair_note => 'alone', 5);
	like($app->look($alone), qr/^denied: .*no eligible second person/, 'denied when nobody else could step up');
	is(viewers(approvals => $alone), '', 'with no card');

	$app->configure(q{SELECT wisp.register_tool('anywhere', 'A test.', 3, 'tickets:write', '{}', handler => 'app.note')});
	is(viewers(approvals => ask(ana => anywhere => 'x')), 'ana ben', 'with no target, deciding takes all of her reach');
};

subtest 'no tool can approve' => sub {
	my $id = ask(ana => ask_note => 'by a tool');
	my $digest = card(ana => $id, 'digest');
	$node->sql(
		"CREATE FUNCTION app.approves() RETURNS text SECURITY DEFINER RETURN wisp.approve('$id', '$digest')");
	$app->configure(q{SELECT wisp.register_tool('approves', 'A test.', 2, 'tickets:write', '{}', handler => 'app.approves')});
	is($app->try(ana => 'approves'), 'failed: a tool cannot act as a person, decide or configure', 'it fails');
	is($app->look($id), 'pending_approval', 'and nothing is approved');
};

subtest 'cancelling' => sub {
	my $id = ask(ana => ask_note => 'cancelled');
	like($app->as(ben => "SELECT wisp.cancel_action('$id')"), qr/^P0002/, "another person's is not found");
	is($app->as(ana => "SELECT wisp.cancel_action('$id')"), 'cancelled', 'her own is cancelled') for 1, 2;
	is(card(ana => $id, 'state, can_decide'), 'cancelled|f', 'with its card');
	like($app->approve(ana => $id), qr/^55000/, 'for good');

	$id = ask(ana => note => 'done');
	$app->outcome($id);
	is($app->as(ana => "SELECT wisp.cancel_action('$id')"), 'succeeded', 'one that has ended stays as it is');
};

subtest 'the tool changes' => sub {
	$app->configure(q{CREATE FUNCTION app.changing(ticket_id bigint, body text) RETURNS text RETURN 'old'});
	my $register = sub {
		$app->configure(
			"SELECT wisp.register_tool('changing', '$_[0]', 3, 'tickets:write', '{}', 'supervised', 'app.changing')");
	};
	my $rewrite = sub {
		$app->configure("CREATE OR REPLACE FUNCTION app.changing(ticket_id bigint, body text) RETURNS text RETURN '$_[0]'");
	};
	$register->('One.');
	my $id = ask(ana => changing => 'x');
	$register->('One.');
	is($app->look($id), 'pending_approval', 'the same registration changes nothing');
	$register->('Two.');
	is($app->look($id), 'cancelled: the tool was replaced after approval was asked for', 'a new one ends the call');

	$id = ask(ana => changing => 'x');
	$rewrite->('new');
	like($app->approve(ana => $id), qr/^WS004: the tool has changed/, 'a new function body spoils the card');

	$id = ask(ana => changing => 'x');
	my $approver = $node->session(role => 'app_server');
	$approver->begin_as('ana');
	$approver->query("SELECT wisp.approve(id, digest) FROM wisp.approvals WHERE id = '$id'");
	$rewrite->('newer');
	$approver->query('COMMIT');
	is($app->outcome($id), 'denied: the tool was replaced after it was approved', 'and the approval');

	$id = ask(ana => changing => 'x');
	is($app->admin(q{SELECT wisp.drop_tool('changing'), wisp.drop_tool('changing')}), 't|f', 'it is dropped');
	is($app->look($id), 'cancelled: the tool was dropped', 'which ends the call');

	$id = $app->call(ana => ask_reboot => { device_id => 'acme-web' });
	$app->configure(q{SELECT wisp.drop_kind('device')});
	is($app->look($id), 'cancelled: kind "device" was dropped', "so does dropping its target's kind");
};

subtest 'after access narrows' => sub {
	my ($aimed, $broad) = (ask(cleo => note => 'secret'), $app->call(cleo => 'list_ticket'));
	like($app->outcome($_), qr/^succeeded: ./, 'she sees her result') for $aimed, $broad;
	is($app->as(cleo => "SELECT count(*) FROM wisp.actions WHERE id IN ('$aimed', '$broad')", organization => 'globex'),
		0, 'but not from a sign-in elsewhere');
	$app->server(
		q{SELECT wisp.put_person('cleo', 'northwind', reach => '{"permissions": ["devices:*"], "organizations": ["acme"]}')});
	is($app->look($_), 'succeeded', 'and then only that it ran') for $aimed, $broad;
	is($app->as(cleo => 'SELECT count(*) FROM wisp.approvals'), 0, 'the cards, with their labels, are gone');
	is($app->server("SELECT count(*) FROM wisp.$_"), 0, "no identity sees nothing in $_")
	  for qw(actions approvals tools attachments);
};

subtest 'expiry' => sub {
	my ($forgotten, $patient, $held) = map { ask(ana => ask_note => $_) } qw(forgotten patient held);
	is(card(ana => $forgotten, q{expires_at - created_at BETWEEN '24 h' AND '24 h 1 min'}), 't', 'after 24 hours');
	$node->advance_clock(20 * 3600);
	$app->approve(ana => $patient);
	is($app->outcome($patient), 'succeeded: "patient"', "waiting does not use up the tool's 60 s");

	# A lock keeps the workers from the row.
	my $locker = $node->session;
	$locker->query("BEGIN; SELECT FROM wisp_private.action WHERE id = '$forgotten' FOR UPDATE");
	$node->set('wisp.agents_enabled' => 'off');
	$app->approve(ana => $held);
	$node->advance_clock(5 * 60);
	is($app->look($held), 'queued', 'an approval lasts 5 minutes');
	$node->advance_clock(5 * 60 + 1);
	is($app->await($held, qr/:/), 'expired: it was not released in time', 'but not 10');
	$node->set('wisp.agents_enabled' => 'on');

	$node->advance_clock(4 * 3600);
	is($app->look($forgotten), 'expired', 'expiry shows before a worker acts');
	is(card(ana => $forgotten, 'state, can_decide'), 'expired|f', 'on the card too');
	$locker->query('COMMIT');
	like($app->approve(ana => $forgotten), qr/^55000/, 'it cannot be approved');
	is($app->await($forgotten, qr/:/), 'expired: nobody decided in time', 'a worker ends it');
	is($app->notes($_), 0, "$_ never ran") for qw(forgotten held);
};

subtest 'expiring during the decision' => sub {
	my $id = ask(ana => ask_note => 'raced');
	my $approver = $node->session(role => 'app_server');
	$node->advance_clock(24 * 3600 - 120);
	$approver->begin_as('ana');
	$approver->query("SELECT wisp.approve(id, digest) FROM wisp.approvals WHERE id = '$id'");
	$node->advance_clock(240);
	is($app->try(ana => note => { ticket_id => 1, body => 'x' }), 'succeeded: "x"', 'workers are not held up');
	$approver->query('COMMIT');
	is($app->outcome($id), 'succeeded: "raced"', 'an approval given in time wins');
	is($app->notes('raced'), 1, 'and runs once');
};

done_testing;
