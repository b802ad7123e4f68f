# A grant from its creation to its end.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $DAY = 86_400;
my $node = WispTest->start_node('main', estate => 1);
my $app = $node->session(role => 'app_server');
$node->sql(<<'END');
\i test/lib/calls.sql
SET ROLE app_admin;
CREATE FUNCTION app.close_ticket(ticket_id bigint) RETURNS text LANGUAGE sql
	AS $$ UPDATE app.tickets SET status = 'closed' WHERE id = ticket_id RETURNING status $$;
GRANT UPDATE (status) ON app.tickets TO wisp_agent;
SELECT wisp.register_tool('close_ticket', 'Close.', 3, 'tickets:write', '{"ticket_id": "ticket"}',
	approval => 'supervised', handler => 'app.close_ticket');
END

# The value of an expression, or its error.
sub as { return $app->query("SELECT attempt(\$\$SELECT $_[1]\$\$, '$_[0]')") }
sub show { return as($_[0], "$_[2] FROM wisp.grants WHERE id = '$_[1]'") }

sub tickets
{
	return $app->query("CALL run('$_[0]', 'list_ticket', path => '\$.records[*].id', grant_id => '$_[1]')") =~
	  tr/"[]//dr;
}

sub give_cleo
{
	return $app->query(
		qq{SELECT wisp.put_person('cleo', 'northwind', reach => '{"permissions": ["*"], "organizations": $_[0]}')});
}

# Step-up.
$node->fails_with('WS001', 'SELECT wisp.create_grant()', "creating needs MFA, and not $_->[0]",
	person => 'cleo', mfa_age => $_->[1])
  for [ 'none', undef ], [ 'an old one', 301 ], [ 'a future one', -3600 ];
my $grant = $node->sql('SELECT wisp.create_grant()', person => 'cleo', mfa_age => 240);
$node->fails_with('WS001', "SELECT wisp.${_}_grant('$grant')", "so does $_", person => 'cleo', mfa_age => 301)
  for qw(refresh resume);
is(show('cleo', $grant, q{concat_ws(' ', state, person, expires_at - created_at)}),
	'active cleo 90 days', 'a grant is for its maker, for 90 days');

# Self-only.
for my $other (qw(ben zoe ana))
{
	is(as($other, $_), 'P0002: grant "<id>" was not found', "$other cannot " . s/\(.*//r)
	  for "wisp.call_tool('list_ticket', '{}', '$grant')", map { "wisp.${_}_grant('$grant')" } qw(refresh pause resume);
}
is(join(',', map { show($_, $grant, 'count(*)') } qw(ben zoe ana)), '0,0,1', 'only an administrator sees it');

# One a scope.
like(as('cleo', 'wisp.create_grant()'), qr/^23505/, 'there is one partner-wide grant');
my $at_acme = as('ben', q{wisp.create_grant('acme')});
as('ben', "wisp.pause_grant('$at_acme')");
like(as('ben', q{wisp.create_grant(' acme ')}), qr/^23505/, 'and one for an organization, even if paused');
as('ben', "wisp.resume_grant('$at_acme')");
is(tickets('ben', $at_acme), '1, 2', 'which reaches that organization alone');
is(as('cleo', "wisp.create_grant('$_')"), qq{P0002: organization "$_" was not found}, "$_ is not cleo's")
  for qw(globex initech nowhere);

# The snapshot.
give_cleo('"all"');
is(tickets('cleo', $grant), '1, 2', 'more access does not widen a grant');
is(as('cleo', "wisp.refresh_grant('$grant')"), 'active', 'until a refresh');
is(tickets('cleo', $grant), '1, 2, 3, 4', 'which takes a new snapshot');
$app->query(q{SELECT wisp.put_organization('hooli', 'northwind', 'Hooli');
	INSERT INTO app.tickets VALUES (6, 'hooli', 'New here')});
is(tickets('cleo', $grant), '1, 2, 3, 4', 'an organization added later is outside it');
give_cleo('["globex"]');
is(tickets('cleo', $grant), '3, 4', 'less access narrows it at once');
is(show('cleo', $grant, 'state'), 'active', 'and it keeps going');
give_cleo('"all"');
is(tickets('cleo', $grant), '1, 2, 3, 4', 'access that returns counts again');
as('ben', "wisp.refresh_grant('$at_acme')");
is(tickets('ben', $at_acme), '1, 2', 'a refresh keeps the scope');

# Budgets.
is(show('cleo', $grant, q{daily_cents || ' ' || max_daily_cents}), '200 1000', "the budget is the plan's");
like(as('cleo', "wisp.set_budget('$grant', 300)"), qr/^42501/, 'its person cannot raise it');
like(as('zoe', "wisp.set_budget('$grant', 300)"), qr/^P0002/, "nor can another partner's administrator");
like(as('ana', "wisp.set_budget('$grant', $_)"), qr/^22023/, "it cannot be $_") for 1000.5, -1, "'NaN'";
as('ana', "wisp.set_budget('$grant', 1000)");
is(show('cleo', $grant, 'daily_cents'), 1000, 'an administrator can raise it five times');
$node->sql(q{SELECT wisp.put_plan('pro', true, 200, ceiling_cents => 600)}, role => 'app_admin');
is(show('cleo', $grant, 'daily_cents'), 600, 'a new ceiling brings it down');
like(as('ana', "wisp.set_budget('$grant', 601)"), qr/^22023/, 'and cannot be passed');

# Approves a call and changes something, with one commit: the change comes before the release.
sub approve_and
{
	my ($change) = @_;
	my $action = as('cleo', qq{wisp.call_tool('close_ticket', '{"ticket_id": 1}', '$grant')});
	$node->sql("SELECT wisp.approve(id, digest) FROM wisp.approvals WHERE id = '$action'; $change", person => 'cleo');
	as('cleo', "wisp.wait_for('$action')");
	return as('cleo', "state || ': ' || reason FROM wisp.actions WHERE id = '$action'");
}
is( approve_and(
		q{SELECT wisp.put_person('cleo', 'northwind', reach => '{"permissions": ["*"], "organizations": ["globex"]}')}),
	'denied: the ticket that "ticket_id" names was not found',
	'narrowing stops an approved call');
give_cleo('"all"');
is(approve_and("SELECT wisp.revoke_grant('$grant')"), 'denied: the grant was revoked', 'so does revoking');
is($app->query('SELECT status FROM app.tickets WHERE id = 1'), 'open', 'neither ran');

# Revoking.
is(tickets('cleo', $grant), 'denied: the grant was revoked', 'nothing runs under a revoked grant');
is(as('cleo', "wisp.${_}_grant('$grant')"), '55000: the grant was revoked', "it cannot $_")
  for qw(refresh pause resume);
like(as('ana', "wisp.set_budget('$grant', 1)"), qr/^55000/, 'or have a budget');
is($node->sql("SELECT wisp.revoke_grant('$grant')", person => 'cleo', mfa_age => undef),
	'revoked', 'revoking needs no MFA, and can be repeated');
$grant = as('cleo', 'wisp.create_grant()');
my $pending = as('cleo', qq{wisp.call_tool('close_ticket', '{"ticket_id": 1}', '$grant')});
like(as($_, "wisp.revoke_grant('$grant')"), qr/^P0002/, "$_ cannot revoke it") for qw(ben zoe);
is(as('ana', "wisp.revoke_grant('$grant')"), 'revoked', 'an administrator can');
is(as('cleo', "state FROM wisp.approvals WHERE id = '$pending'"), 'cancelled', 'which withdraws its approvals');

# Expiry.
$grant = as('cleo', 'wisp.create_grant()');
$node->advance_clock(89 * $DAY);
$app = $node->session(role => 'app_server');
is(tickets('cleo', $grant), '1, 2, 3, 4, 6', 'a grant works on its 90th day');
as('ben', "wisp.refresh_grant('$at_acme')");
$node->advance_clock($DAY);
$app = $node->session(role => 'app_server');
is(show('cleo', $grant, 'state'), 'expired', 'and then expires');
is(tickets('cleo', $grant), 'denied: the grant has expired', 'nothing runs under it');
is(as('cleo', "wisp.refresh_grant('$grant')"), '55000: the grant has expired', 'it is too late to refresh');
is(as('cleo', "wisp.revoke_grant('$grant')"), 'expired', 'or to revoke');
is(show('cleo', as('cleo', 'wisp.create_grant()'), 'state'), 'active', 'its scope is free');
is(tickets('ben', $at_acme), '1, 2', 'a refresh renews the 90 days');

$node->advance_clock(89 * $DAY);
ok( $node->wait_until(
		"SELECT count(*) = 1 FROM wisp.events_after() WHERE subject_id = '$at_acme' AND type = 'grant_expired'",
		't', role => 'app_listener'),
	'a worker announces an expiry');

done_testing();
