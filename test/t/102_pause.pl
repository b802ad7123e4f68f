# Why a grant pauses, and the three gates.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node('main', estate => 1);
$node->sql('\i test/lib/calls.sql');
my $app = $node->session(role => 'app_server');
my $admin = $node->session(role => 'app_admin');

# The value of an expression, or its error.
sub as { return $app->query("SELECT attempt(\$\$SELECT $_[1]\$\$, '$_[0]')") }

my $grant = as('ben', 'wisp.create_grant()');
my $other = as('zoe', 'wisp.create_grant()');

sub put_ben { return $app->query("SELECT wisp.put_person('ben', 'northwind', $_[0])") }
sub put_plan { return $app->query("SELECT wisp.put_partner('northwind', plan => '$_[0]')") }
sub ben_does { return as('ben', "wisp.$_[0]_grant('$grant')") }
sub locked_by { return as('ben', q{wisp.availability() ->> 'locked_by'}) }
sub call { return $app->query("CALL run('ben', 'get_ticket', '{\"id\": 1}', '\$.id', grant_id => $_[0])") }

sub standing
{
	return as('ben', "array_to_string(state || pause_reasons, ' ') FROM wisp.grants WHERE id = '$grant'");
}

# Each reason, how it comes about, and how its cause goes. Three of them then wait for the person.
my @reasons = qw(user access_changed account_suspended mfa_lapsed plan partner_disabled);
my %waits_for = (user => 'resume', access_changed => 'refresh', mfa_lapsed => 'resume');
my %cause = (
	user => sub { ben_does('pause') },
	access_changed => sub { put_ben(q{reach => '[]'}) },
	account_suspended => sub { put_ben('suspended => true') },
	mfa_lapsed => sub { put_ben('mfa_enrolled => false') },
	plan => sub { put_plan('free') },
	partner_disabled => sub { as('ana', 'wisp.set_partner_enabled(false)') });
my %cure = (
	user => sub { },
	access_changed => sub { put_ben(q{reach => '{"permissions": ["*"], "organizations": "all"}'}) },
	account_suspended => sub { put_ben('suspended => false') },
	mfa_lapsed => sub { put_ben('mfa_enrolled => true') },
	plan => sub { put_plan('pro') },
	partner_disabled => sub { as('ana', 'wisp.set_partner_enabled(true)') });
my %refusal = (account_suspended => '42501', mfa_lapsed => 'WS001', plan => 'WS002', partner_disabled => 'WS002');

for my $reason (@reasons)
{
	$cause{$reason}->();
	is(standing(), "paused $reason", "$reason pauses a grant");
	is(call("'$grant'"), "denied: the grant is paused ($reason)", 'which denies calls');
	is(as('zoe', "state FROM wisp.grants WHERE id = '$other'"), 'active', "and no other partner's");
	if (my $state = $refusal{$reason})
	{
		like($_, qr/^$state/, 'creating, resuming and refreshing are refused')
		  for as('ben', q{wisp.create_grant('acme')}), ben_does('resume'), ben_does('refresh');
	}
	is(call('NULL'), '["1"]', 'work with no grant goes on') if $reason !~ /^acc/;
	$cure{$reason}->();
	if (my $step = $waits_for{$reason})
	{
		is(standing(), "paused $reason", "it waits for a $step");
		ben_does($step);
	}
	is(standing(), 'active', "$reason is lifted");
	is(call("'$grant'"), '["1"]', 'and calls run again');
}

# Every combination: a grant has all its reasons, and those that wait for the person outlast the rest.
for my $set (1 .. 2**@reasons - 1)
{
	my @chosen = map { $set & 1 << $_ ? $reasons[$_] : () } 0 .. $#reasons;
	my @lasting = grep { $waits_for{$_} } @chosen;
	$cause{$_}->() for @chosen;
	my $paused = standing();
	$cure{$_}->() for @chosen;
	is("$paused, " . standing(), "paused @chosen, " . (@lasting ? "paused @lasting" : 'active'), "@chosen");
	ben_does($waits_for{$_}) for @lasting;
}

$cause{$_}->() for qw(user access_changed);
$cure{access_changed}->();
is(ben_does('resume') . ', ' . standing(), 'paused, paused access_changed', 'a resume is no refresh');
ben_does('pause');
is(ben_does('refresh') . ', ' . standing(), 'paused, paused user', 'and a refresh is no resume');
ben_does('resume');

$cause{account_suspended}->();
is(call('NULL'), 'denied: the account is suspended', 'suspension also stops work with no grant');
$cure{account_suspended}->();

# The partner switch and the plan: neither overrides the other.
is(as('ben', q{wisp.availability() ->> 'available'}), 'true', 'Wisp is available');
like(as('ben', 'wisp.set_partner_enabled(false)'), qr/^42501/, 'only an administrator has the switch');
$cause{partner_disabled}->();
is(locked_by(), 'partner', 'the switch locks Wisp');
$cause{plan}->();
$cure{partner_disabled}->();
is(locked_by() . ', ' . standing(), 'plan, paused plan', 'turning it on leaves the plan in force');

# Plans.
$admin->query(q{SELECT wisp.put_plan('Gold', true, 700)});
put_plan('gold');
is(standing(), 'active', 'a plan of our own can include Wisp');
$admin->query(q{SELECT wisp.put_plan('gold', false, 700)});
is(standing(), 'paused plan', 'and lose it');
$admin->query(q{SELECT wisp.put_plan('gold', true, 700)});
is(standing(), 'active', 'and gain it again');
$admin->query(q{SELECT wisp.drop_plan('gold')});
is(standing(), 'paused plan', 'a dropped plan includes nothing');
put_plan('free');
$admin->query(q{SELECT wisp.put_plan('free', true, 10)});
is(standing(), 'active', 'a shipped plan can be replaced');
$admin->query(q{SELECT wisp.drop_plan('free')});
is(standing(), 'paused plan', 'and comes back');
like($admin->error_of(q{SELECT wisp.drop_plan('free')}), qr/^55000/, 'but cannot be dropped');
like($admin->error_of(q{SELECT wisp.put_plan('odd', true, 10, 9)}), qr/^22023/, 'a ceiling is above the budget');
for ([ enterprise => 500 ], [ unlimited => 1000 ], [ pro => 200 ])
{
	put_plan($_->[0]);
	is(as('ben', 'daily_cents FROM wisp.grants'), $_->[1], "$_->[0] has its budget");
}

# The deployment switch.
$node->set('wisp.enabled' => 'off');
$app = $node->session(role => 'app_server');
is(locked_by(), 'deployment', 'wisp.enabled locks Wisp');
like($_, qr/^WS002/, 'creating, resuming and refreshing are refused')
  for as('ben', q{wisp.create_grant('acme')}), ben_does('resume'), ben_does('refresh');
is(call("'$grant'"), 'denied: Wisp is off for this deployment (wisp.enabled)', 'so are calls under a grant');
is(call('NULL'), '["1"]', 'work with no grant goes on');
is(standing(), 'active', 'the grant itself is untouched');
is(ben_does('revoke'), 'revoked', 'and can still be revoked');

done_testing();
