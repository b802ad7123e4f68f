# Targets and protected arguments: how they are stored, and that none escapes its check.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;
my $node = $app->node;

subtest 'ids are strings' => sub {
	my $big = '9007199254740993';
	$app->server("INSERT INTO app.tickets VALUES ($big, 'acme', 'Large')");
	$app->configure(
		q{CREATE FUNCTION app.typed(id bigint, ids bigint[], n integer) RETURNS text RETURN concat_ws(' ', id, ids, n);
		CREATE FUNCTION app.whole(arguments jsonb) RETURNS jsonb RETURN arguments;
		SELECT wisp.register_tool(name, 'A test.', 3, 'tickets:write', '{"id": "ticket", "ids": "ticket"}', 'supervised',
			handler, CASE WHEN id IS NOT NULL THEN format('{"type": "object", "properties":
				{"id": %1$s, "ids": {"type": "array", "items": %1$s}, "n": {"type": "integer"}}}', id)::jsonb END)
		FROM (VALUES
			('typed', 'app.typed', NULL),
			('whole', 'app.whole', '{"type": "integer"}'),
			('either', 'app.whole', '{"type": ["integer", "string"], "pattern": "^T-"}'),
			('listed', 'app.whole', '{"enum": [1, 9007199254740993]}'),
			('command', NULL, '{"type": "integer"}')
		) tools (name, handler, id)});

	my $stored = qq({"n": 7, "id": "$big", "ids": ["1", "$big"]});
	my $approved = sub {
		my $id = $app->call(ana => $_[0] => qq({"id": $big, "ids": [1.0, $big], "n": 7}));
		is($app->as(ana => "SELECT arguments FROM wisp.approvals WHERE id = '$id'"), $stored, "$_[0]: the card");
		$app->approve(ana => $id);
		return $id;
	};
	is($app->outcome($approved->('typed')), qq(succeeded: "$big {1,$big} 7"), 'parameters get their own types');
	is($app->outcome($approved->($_)), "succeeded: $stored", "$_: the whole object") for qw(whole either listed);
	$approved->('command');
	is($node->wait_until(q{SELECT arguments FROM wisp.claim_commands('test')}, qr/./, role => 'app_executor'),
		$stored, 'an executor');

	my $denied = $app->call(zoe => typed => qq({"id": $big, "ids": [], "n": 7}));
	is($app->as(zoe => "SELECT state, arguments -> 'id' FROM wisp.actions WHERE id = '$denied'"),
		qq(denied|"$big"), 'a denied call');
};

subtest 'SQL defaults' => sub {
	my $define = sub {
		$app->configure(
			"CREATE OR REPLACE FUNCTION app.stop(service app.service DEFAULT $_[0], ticket bigint DEFAULT $_[1],
				how text DEFAULT 'gently') RETURNS text RETURN concat_ws(' ', service, ticket, how)");
	};
	$app->configure('CREATE DOMAIN app.service AS text');
	$define->('NULL', 'NULL::integer');
	$app->configure(
		q{SELECT wisp.protect('service', 'sshd');
		SELECT wisp.register_tool('stop', 'A test.', 2, 'tickets:write', '{"ticket": "ticket"}', handler => 'app.stop',
			protected_arguments => '{"service": "service"}')});
	is($app->try(ana => stop => '{}'), 'succeeded: "gently"', 'DEFAULT NULL is optional');

	my $required = q{denied: invalid arguments: "%s" is required, because the handler's default for it cannot be checked};
	$define->(q{'sshd'}, 'NULL');
	is($app->try(ana => stop => $_), sprintf($required, 'service'), "protected: $_") for '{}', '{"service": null}';
	is($app->try(ana => stop => { service => 'cups' }), 'succeeded: "cups gently"', 'given, it runs');
	$define->('NULL::app.service', '2 + 3');
	is($app->try(ana => stop => '{}'), sprintf($required, 'ticket'), 'a target');
};

subtest 'the kind of a protected name' => sub {
	my $warning = sub { ($node->psql('postgres', "SELECT wisp.protect('$_[0]', 'x')"))[2] };
	like($warning->('services'), qr/WARNING: .*no tool has a protected argument of kind "services"/, 'misspelt');
	$app->configure(q{SELECT wisp.drop_tool('stop')});
	is($warning->(' Service '), '', 'the shipped one');
};

subtest 'case beyond ASCII, in the C locale' => sub {
	my %in_c = (database => 'plain');
	$node->sql(q{CREATE DATABASE plain TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'});
	$node->sql(
		q{CREATE EXTENSION pg_wisp;
		SELECT wisp.put_partner('p', 'P'), wisp.put_person('ana', 'p', 'Ana', '{"permissions": ["*"], "organizations": "all"}');
		SELECT wisp.register_tool('stop', 'A test.', 2, 'a:b', '{}', protected_arguments => '{"service": "service"}');
		SELECT wisp.protect('service', U&'\00C4\00D6'), wisp.protect('service', U&'\039F\03A3')}, %in_c);
	my $passes = sub {
		$node->sql(
			"SELECT count(*) = 11 FROM wisp.explain_call('stop', jsonb_build_object('service', U&'$_[0]'))",
			%in_c, person => 'ana');
	};
	is($passes->($_), 'f', "$_ is protected") for '\00E4\00F6', '\00C4\00F6', '\03BF\03C2';
	is($passes->('ao'), 't', 'other letters are not');
	is($node->sql(q{SELECT wisp.unprotect('service', U&'\00E4\00F6')}, %in_c), 't', 'unprotect folds in the same way');
};

done_testing;
