# SQL functions as tools: their parameters, their results, and being replaced.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest::Actions;

my $app = WispTest::Actions->start;

# Creates a function, and registers it under its own name.
sub tool
{
	my ($name, $definition, $more) = @_;
	$app->configure("CREATE FUNCTION app.$name$definition");
	$app->configure(
		"SELECT wisp.register_tool('$name', 'A test.', 2, 'tickets:write', '{}', handler => 'app.$name'"
		  . (defined $more ? ", $more)" : ')'));
	return;
}

$app->configure(
	q{CREATE TYPE app.mood AS ENUM ('calm', 'cross');
	CREATE TYPE app.pair AS (a integer, b text);
	CREATE DOMAIN app.positive AS integer CHECK (VALUE > 0)});

# A type, a value, what the function is given, and a value that is refused.
my $uuid = '0a0a0a0a-0000-4000-8000-000000000001';
my @types = (
	[ smallint => '"7"', '7', '40000' ],
	[ integer => '7.0', '7', '3000000000' ],
	[ bigint => '9223372036854775807', '9223372036854775807', '9223372036854775808' ],
	[ numeric => '12345678901234567890.50', '12345678901234567890.50', '"NaN"' ],
	[ real => '1.5', '1.5', '1e100' ],
	[ boolean => '"True"', 'true', '1' ],
	[ text => q{"it's \"so\""}, q{"it's \"so\""}, '{}' ],
	[ 'char(3)' => '"abc"', '"abc"', 'null' ],
	[ uuid => uc "\"$uuid\"", "\"$uuid\"", '"abc"' ],
	[ date => '"2030-01-31"', '"2030-01-31"', '"2030-02-31"' ],
	[ timestamptz => '"2030-01-31T10:00:00+02:00"', '"2030-01-31T08:00:00+00:00"', '"soon"' ],
	[ interval => '"90 min"', '"01:30:00"', '"a while"' ],
	[ bytea => '"\\\\x00ff"', '"\\\\x00ff"', '"\\\\xzz"' ],
	[ inet => '"10.0.0.1"', '"10.0.0.1"', '"10.0.0.256"' ],
	[ jsonb => '"text"', '"text"' ],
	[ json => '{"a": [1, null]}', '{"a": [1, null]}' ],
	[ 'integer[]' => '[1, "2"]', '[1, 2]', '[1, 3000000000]' ],
	[ 'text[]' => '[]', '[]', '"a"' ],
	[ 'app.mood' => '" CROSS "', '"cross"', '"glad"' ],
	[ 'app.pair' => '{"a": 1, "b": "x"}', '{"a": 1, "b": "x"}', '{"a": "x"}' ],
	[ 'app.pair[]' => '[{"a": 1}]', '[{"a": 1, "b": null}]', '[1]' ],
	[ 'app.positive' => '3', '3', '0' ]);
while (my ($n, $row) = each @types)
{
	my ($type, $given, $expected, $bad) = @$row;
	tool("echo$n", "(x $type) RETURNS $type RETURN x");
	is($app->try(ana => "echo$n", qq({"x": $given})), "succeeded: $expected", "$type goes in and out");
	like($app->look($app->call(ana => "echo$n", qq({"x": $bad}))),
		qr/^denied: invalid arguments: "x/, "$bad is refused at once as $type")
	  if defined $bad;
}

tool(sums => '(a integer, b integer DEFAULT 10, c integer DEFAULT 100) RETURNS integer RETURN a + b + c');
is($app->try(ana => sums => { a => 1 }), 'succeeded: 111', 'defaults apply');
is($app->try(ana => sums => { a => 1, c => 3 }), 'succeeded: 14', 'also in the middle');
is($app->try(ana => sums => { a => 1, b => undef }), 'succeeded: 111', 'null leaves an argument out');

for (
	[ nothing => q{() RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO app.notes VALUES (1, ''void''); END'}, 'null' ],
	[ unknown => '() RETURNS text RETURN NULL', 'null' ],
	[ numbers => q{() RETURNS SETOF integer LANGUAGE sql AS 'VALUES (2), (NULL), (1)'}, '[2, null, 1]' ],
	[ no_rows => q{() RETURNS SETOF integer LANGUAGE sql AS 'SELECT 1 WHERE false'}, '[]' ],
	[ listing => q{() RETURNS TABLE (n integer, s text) LANGUAGE sql AS 'SELECT 1, ''a'''}, '[{"n": 1, "s": "a"}]' ],
	[ outputs => q{(OUT n integer, OUT s text) LANGUAGE sql AS 'SELECT 1, ''a'''}, '{"n": 1, "s": "a"}' ],
	[ who => '() RETURNS text RETURN current_user || wisp.current_person()', '"wisp_agentana"' ])
{
	my ($name, $definition, $result) = @$_;
	tool($name, $definition);
	is($app->try(ana => $name), "succeeded: $result", "the result of $name");
}
is($app->notes('void'), 1, 'a void function runs once');

tool(large => q{() RETURNS text LANGUAGE sql AS $$ SELECT app.note(1, 'large'); SELECT repeat('x', 1100000) $$});
is($app->try(ana => 'large'), 'failed: "result" is larger than 1024 KiB', 'a result has a limit');
is($app->notes('large'), 0, 'and its effect is undone');

tool(whole => '(arguments jsonb) RETURNS jsonb RETURN arguments',
	q{parameters => '{"properties": {"n": {"type": "integer", "default": 3}}}'});
is($app->try(ana => 'whole'), 'succeeded: {"n": 3}', 'one jsonb parameter takes all the arguments');
tool(narrow => '(n integer) RETURNS integer RETURN n',
	q{parameters => '{"properties": {"n": {"type": "integer", "maximum": 5}}}'});
is($app->try(ana => narrow => { n => 6 }),
	'denied: invalid arguments: "n" must be at most 5', '"parameters" replaces the derived schema');

$app->node->sql('CREATE SCHEMA "My App" AUTHORIZATION app_admin');
$app->configure(
	q{CREATE FUNCTION "My App".twice(n integer) RETURNS integer RETURN n * 2;
	CREATE FUNCTION "My App"."Do ""It"""("A b" integer, "select" text) RETURNS text LANGUAGE plpgsql
		AS 'BEGIN RETURN twice($1) || $2; END';
	SET search_path = "My App";
	SELECT wisp.register_tool('quoted', 'A test.', 2, 'tickets:write', '{}', handler => '"Do ""It"""');
	RESET search_path});
is($app->try(ana => quoted => { 'A b' => 2, select => '!' }),
	'succeeded: "4!"', 'quoted names work, on the search_path of the registration');

$app->configure(
	q{SELECT wisp.register_tool('peek', 'A test.', 1, 'tickets:read', '{}', handler => 'app.note')});
like($app->try(ana => peek => { ticket_id => 1, body => 'peek' }), qr/^failed: .*read-only/, 'tier 1 cannot write');

$app->configure(q{CREATE OR REPLACE FUNCTION app.unknown() RETURNS text RETURN 'new'});
is($app->try(ana => 'unknown'), 'succeeded: "new"', 'a replaced function is used at once');

tool(moody => '(m app.mood) RETURNS text RETURN m');
$app->configure('DROP TYPE app.mood CASCADE');
is($app->try(ana => moody => { m => 'calm' }),
	'denied: the tool must be registered again: its function app.moody(app.mood) is gone',
	'a function that went with its type denies the call');
tool(moody => '(m text) RETURNS text RETURN m');
is($app->try(ana => moody => { m => 'calm' }), 'succeeded: "calm"', 'and can be registered again');

# The version of a tool is the same in every session.
$app->configure(
	q{CREATE FUNCTION app.snooze(span interval DEFAULT '1 day', since timestamptz DEFAULT '2030-01-31 Z')
		RETURNS boolean RETURN true;
	SELECT wisp.register_tool('snooze', 'A test.', 3, 'tickets:write', '{}', 'supervised', 'app.snooze')});
$app->server(q{SET IntervalStyle = iso_8601; SET TimeZone = 'Asia/Tokyo'; SET DateStyle = German});
my $id = $app->call(ana => 'snooze');
$app->approve(ana => $id);
is($app->outcome($id), 'succeeded: true', "an approval does not depend on the session's formats");

done_testing;
