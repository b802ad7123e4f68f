# Each check of the gate, when a call is proposed and again when it is released.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;
my $node = $app->node;

$app->configure(
	q{CREATE FUNCTION app.is_open(arguments jsonb) RETURNS text
		RETURN (SELECT 'the ticket is ' || status FROM app.tickets
			WHERE id = (arguments->>'ticket_id')::bigint AND status <> 'open');
	CREATE FUNCTION app.is_loud(arguments jsonb) RETURNS boolean
		RETURN CASE arguments->>'body' WHEN 'unsure' THEN NULL WHEN 'broken' THEN (arguments->>'body')::boolean
			ELSE arguments->>'body' = 'LOUD' OR EXISTS (
				SELECT FROM app.tickets WHERE id = (arguments->>'ticket_id')::bigint AND status = 'urgent') END;
	CREATE FUNCTION app.writes(arguments jsonb) RETURNS text RETURN app.note(1, 'from a check');
	CREATE FUNCTION app.dawdles(arguments jsonb) RETURNS text RETURN pg_sleep(60)::text;
	CREATE FUNCTION app.count(ids bigint[]) RETURNS integer RETURN cardinality(ids);

	SELECT wisp.register_tool(name, 'A test.', tier, 'tickets:write', '{"ticket_id": "ticket"}', approval,
		'app.note', precondition => precondition, escalate_when => escalate_when, timeout => timeout::interval)
	FROM (VALUES
		('never', 4, NULL, NULL, NULL, NULL),
		('if_open', 3, 'supervised', 'app.is_open', NULL, NULL),
		('if_writes', 2, NULL, 'app.writes', NULL, NULL),
		('if_slow', 2, NULL, 'app.dawdles', NULL, '50 ms'),
		('escalating', 2, 'supervised', NULL, 'app.is_loud', NULL),
		('escalating_to_pair', 2, NULL, NULL, 'app.is_loud', NULL)
	) tools (name, tier, approval, precondition, escalate_when, timeout);
	SELECT wisp.register_tool('count', 'A test.', 2, 'tickets:write', '{"ids": "ticket"}', handler => 'app.count');
	SELECT wisp.register_tool('stop', 'A test.', 3, 'devices:execute', '{"device_id": "device"}', 'supervised',
		protected_arguments => '{"service": "service"}')});

sub note_on { return { ticket_id => $_[0], body => $_[1] // 'x' } }

subtest 'tiers and reach' => sub {
	like($app->try(eve => get_ticket => { id => 1 }), qr/^succeeded: .*Printer jam/, 'tier 1 runs');
	is($app->try(ana => note => note_on(1)), 'succeeded: "x"', 'tier 2 runs');
	is($app->try(ana => ask_note => note_on(1)), 'pending_approval', 'tier 3 asks');
	is($app->try(ana => never => note_on(1)), 'denied: a tier 4 tool never runs', 'tier 4 does not');
	is($app->try(eve => note => note_on(1)), 'denied: permission "tickets:write" is not in reach', 'no permission');
	is($app->notes('x'), 1, 'only one of them had an effect');
};

subtest 'targets' => sub {
	my $not_found = 'denied: the ticket that "ticket_id" names was not found';
	is($app->try(cleo => note => note_on(3)), $not_found, 'another organization');
	is($app->try(ana => note => note_on(5)), $not_found, 'another partner');
	is($app->try(ana => note => note_on(99)), $not_found, 'missing is the same as hidden');
	is($app->try(ana => note => note_on(3), organization => 'acme'), $not_found, 'outside the sign-in');
	my $grant = $app->as(ana => q{SELECT wisp.create_grant('acme')});
	is($app->try(ana => note => note_on(3), grant => $grant), $not_found, 'outside the grant');
	like($app->try(dev => ask_reboot => { device_id => 'acme-db' }), qr/^denied: the device/, 'another site');

	$app->server(
		q{SELECT wisp.put_person('mia', 'northwind', 'Mia', '[{"permissions": ["tickets:read"], "organizations": "all"},
			{"permissions": ["tickets:write"], "organizations": ["acme"]}]')});
	is($app->try(mia => note => note_on(3)), $not_found, "readable, but without the tool's permission there");

	is($app->try(cleo => count => { ids => [ 1, 2 ] }), 'succeeded: 2', 'an array in reach');
	is($app->try(cleo => count => { ids => [ 1, 3 ] }),
		'denied: the ticket that "ids" names was not found', 'one of an array out of reach');
	is($app->try(cleo => count => { ids => [ (1) x 1001 ] }),
		'denied: "ids" names more than 1000 records', 'too many');
	like($app->try(ana => ask_reboot => qq({"device_id": $_})), qr/^denied: .*"device_id"/, "$_ is no target")
	  for 'null', '[]', '[null]', '{}', '[["acme-web"]]';
};

subtest 'preconditions and escalation' => sub {
	$app->server(q{UPDATE app.tickets SET status = 'closed' WHERE id = 2});
	is($app->try(ana => if_open => note_on(2)), 'denied: the ticket is closed', 'a precondition gives the reason');
	like($app->try(ana => if_writes => note_on(1)), qr/^denied: the precondition failed: .*read-only/, 'it cannot write');
	like($app->try(ana => if_slow => note_on(1)), qr/^denied: .*timed out after 0.05 s/, 'it has a time limit');

	is($app->try(ana => escalating => note_on(1, 'quiet')), 'succeeded: "quiet"', 'false leaves the tier');
	is($app->try(ana => escalating => note_on(1, 'LOUD')), 'pending_approval', 'true asks');
	is($app->try(ana => escalating => note_on(1, 'unsure')), 'pending_approval', 'so does null');
	like($app->try(ana => escalating => note_on(1, 'broken')), qr/^denied: the escalation check failed/, 'an error denies');
};

subtest 'protected resources' => sub {
	my $stop = sub { $app->try($_[0] => stop => { device_id => $_[1], service => $_[2] }) };
	$app->configure(
		q{SELECT wisp.protect('service', 'Spooler'), wisp.protect('service', ' DNS ', partner => 'northwind'),
			wisp.protect('service', 'ntds', organization => 'acme')});
	like($stop->(ana => 'acme-web', $_), qr/^denied: service "spooler" is protected/i, "\"$_\"")
	  for ' spooler ', 'SPOOLER', "\tSpooler\x{a0}";
	like($stop->(ana => 'acme-web', [ 'nginx', 'spooler' ]), qr/is protected/, 'one of an array');
	like($stop->(ana => 'acme-web', undef), qr/^denied: invalid arguments: "service"/, 'null is no name');
	like($stop->(zoe => 'initech-web', 'spooler'), qr/is protected/, 'the general list is for every partner');
	like($stop->(ana => 'acme-web', $_), qr/is protected/, "$_: both lists apply") for 'dns', 'NTDS';
	like($stop->(ana => [ 'globex-web', 'acme-web' ], 'ntds'), qr/is protected/, 'the list of any target applies');
	is($app->as(ana => q{SELECT count(*) FROM wisp.approvals WHERE tool = 'stop'}), 0, 'nobody was asked');

	is($stop->(zoe => 'initech-web', 'dns'), 'pending_approval', "not another partner's list");
	is($stop->(ana => 'globex-web', 'ntds'), 'pending_approval', "nor another organization's");
	is($app->admin(q{SELECT wisp.unprotect('service', 'SPOOLER'), wisp.unprotect('service', 'dns')}),
		't|f', 'unprotect changes only the list that it names');
	is($stop->(ana => 'acme-web', 'spooler'), 'pending_approval', 'and lifts the protection');
};

subtest 'explain_call' => sub {
	my $explain = sub { $app->as($_[0], "SELECT * FROM wisp.explain_call('$_[1]', '$_[2]')") };
	my $before = $app->as(cleo => 'SELECT count(*) FROM wisp.actions');
	my $passed = join '', map { "$_|t|\n" } qw(standing tool tier reach arguments);
	is( $explain->(cleo => ask_note => '{"ticket_id": 1, "body": "x"}'),
		"${passed}targets|t|\nprotected|t|\nprecondition|t|\nescalation|t|\napproval|t|supervised\nrate_limit|t|",
		'lists every check');
	is( $explain->(cleo => ask_note => '{"ticket_id": 3, "body": "x"}'),
		$passed . 'targets|f|the ticket that "ticket_id" names was not found',
		'stops at the first refusal');
	is($explain->(cleo => nothing => '{}'), qq{standing|t|\ntool|f|tool "nothing" is not registered}, 'an unknown tool');
	is($app->as(cleo => 'SELECT count(*) FROM wisp.actions'), $before, 'stores nothing');
};

# The kill switch holds the calls while the world changes.
subtest 'at release' => sub {
	$app->server(
		q{INSERT INTO app.tickets SELECT id, 'acme', 'More' FROM generate_series(10, 19) id;
		SELECT wisp.put_person(id, 'northwind', id, '{"permissions": ["tickets:*"], "organizations": "all"}')
		FROM unnest('{narrowed,revoked,paused,suspended}'::text[]) id});
	my %grant = map { $_ => $app->as($_, 'SELECT wisp.create_grant()') } qw(revoked paused);
	my %id = (
		(map { $_ => $app->call($_ => ask_note => note_on(1, 'late'), grant => $grant{$_}) }
			  qw(narrowed revoked paused suspended)),
		unchanged => $app->call(ana => ask_note => note_on(1, 'held')),
		moved => $app->call(cleo => ask_note => note_on(10, 'late')),
		deleted => $app->call(ana => ask_note => note_on(11, 'late')),
		closed => $app->call(ana => if_open => note_on(12, 'late')),
		farther => $app->call(ana => pair_note => note_on(13, 'late')),
		protected => $app->call(ana => stop => { device_id => 'acme-web', service => 'smb' }));

	# These need no approval, and are committed once the switch is off.
	my %open;
	for ([ ana => escalating => 14 ], [ zoe => escalating_to_pair => 5 ])
	{
		my ($person, $tool, $ticket) = @$_;
		my $session = $open{$person} = $node->session(role => 'app_server');
		$session->begin_as($person);
		$id{$tool} = $session->query(qq{SELECT wisp.call_tool('$tool', '{"ticket_id": $ticket, "body": "late"}')});
	}
	$node->set('wisp.agents_enabled' => 'off');
	$_->query('COMMIT') for values %open;
	is($app->try(ana => note => note_on(1)),
		'denied: agents are switched off (wisp.agents_enabled)', 'the kill switch denies a new call');

	my %approver = (moved => 'cleo', farther => 'ben', map { $_ => $_ } qw(narrowed revoked paused suspended));
	is($app->approve($approver{$_} // 'ana', $id{$_}), 'approved', "$_ is approved")
	  for grep { !/^escalating/ } sort keys %id;
	$app->server(
		q{SELECT wisp.put_person('narrowed', 'northwind', reach => '{"permissions": ["tickets:*"], "organizations": ["globex"]}');
		SELECT wisp.put_person('suspended', 'northwind', suspended => true);
		UPDATE app.tickets SET org_id = 'globex' WHERE id IN (10, 13);
		DELETE FROM app.tickets WHERE id = 11;
		UPDATE app.tickets SET status = 'closed' WHERE id = 12;
		UPDATE app.tickets SET status = 'urgent' WHERE id IN (5, 14)});
	$app->as(revoked => "SELECT wisp.revoke_grant('$grant{revoked}')");
	$app->as(paused => "SELECT wisp.pause_grant('$grant{paused}')");
	$app->configure(q{SELECT wisp.protect('service', 'smb')});
	is($app->look($id{unchanged}), 'queued', 'the kill switch holds an approved call');
	$node->set('wisp.agents_enabled' => 'on');

	my $not_found = 'denied: the ticket that "ticket_id" names was not found';
	my %expected = (
		unchanged => 'succeeded: "held"',
		narrowed => $not_found,
		moved => $not_found,
		deleted => $not_found,
		revoked => 'denied: the grant was revoked',
		paused => 'denied: the grant is paused (user)',
		suspended => 'denied: the account is suspended',
		closed => 'denied: the ticket is closed',
		farther => 'denied: the call now reaches further than what was approved',
		protected => 'denied: service "smb" is protected');
	is($app->outcome($id{$_}), $expected{$_}, $_) for sort keys %expected;

	my $ended = sub {
		$node->wait_until("SELECT state, reason FROM wisp.actions WHERE id = '$id{$_[1]}'",
			qr/^(?!queued|running)/, person => $_[0]);
	};
	is($ended->(ana => 'escalating'), 'pending_approval|', 'a call that now escalates asks');
	like($ended->(zoe => 'escalating_to_pair'), qr/^denied.*no eligible second person/, 'unless nobody could decide');
	is($app->notes('late'), 0, 'none of those ran');
};

done_testing;
