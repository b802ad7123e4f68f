# Tools that share a worker, and often a transaction, leave nothing to each other.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node('main', estate => 1, settings => { 'wisp.coordinators' => 1 });
$node->sql(<<'SQL', role => 'app_admin');
CREATE TABLE app.entries (n int, who text DEFAULT wisp.current_person(), batch xid8 DEFAULT pg_current_xact_id());
CREATE TABLE app.firings (n int, who text, role text, tickets bigint);
CREATE TABLE app.names (name text UNIQUE DEFERRABLE INITIALLY DEFERRED);
GRANT ALL ON app.entries, app.firings, app.names TO wisp_agent;
SELECT wisp.allow_table('app.entries'), wisp.allow_table('app.firings'), wisp.allow_table('app.names');

CREATE FUNCTION app.on_entry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO app.firings SELECT NEW.n, wisp.current_person(), current_user, count(id) FROM app.tickets;
	IF NEW.n % 5 = 0 THEN
		RAISE 'the trigger refused';
	END IF;
	RETURN NULL;
END
$$;
CREATE CONSTRAINT TRIGGER on_entry AFTER INSERT ON app.entries INITIALLY DEFERRED
	FOR EACH ROW EXECUTE FUNCTION app.on_entry();

CREATE FUNCTION app.enter(n int, copies int DEFAULT 1) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO app.entries SELECT n FROM generate_series(1, copies);
	IF n % 7 = 0 THEN
		RAISE 'the tool refused';
	END IF;
	RETURN n;
END
$$;

CREATE FUNCTION app.name_twice(n int) RETURNS int LANGUAGE sql
	AS $$ INSERT INTO app.names VALUES (n), (n + n % 2 * 1000) RETURNING n $$;

-- Reports what it finds, and then leaves behind all that it can.
CREATE FUNCTION app.litter(n int) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	found_here text := concat(current_setting('app.note', true),
		substring(current_setting('search_path') FROM 'app'), nullif(current_setting('TimeZone'), 'UTC'));
	kept refcursor := 'kept';
BEGIN
	IF pg_advisory_unlock(1) THEN
		found_here := found_here || 'a lock';
	END IF;
	OPEN kept FOR SELECT id FROM app.tickets;
	PERFORM pg_advisory_lock(1), set_config('app.note', 'left', false);
	SET search_path = app;
	SET LOCAL TimeZone = 'Asia/Tokyo';
	IF n % 4 = 0 THEN
		RAISE 'the tool refused';
	END IF;
	RETURN jsonb_build_object('found', found_here, 'batch', pg_current_xact_id());
END
$$;

-- Fails at the INSERT if an earlier tool's SET CONSTRAINTS is still in force.
CREATE FUNCTION app.hurry(n int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO app.names VALUES ('same'), ('same');
	DELETE FROM app.names WHERE name = 'same';
	SET CONSTRAINTS ALL IMMEDIATE;
	RETURN n;
END
$$;

SELECT wisp.register_tool(name, 'A test.', 2, 'tickets:write', '{}', handler => 'app.' || name)
FROM unnest('{enter, name_twice, litter, hurry}'::text[]) name;
SQL

# Makes calls 1 to count in one transaction, for ana, cleo and zoe in turn, and counts the outcomes.
sub call_many
{
	my ($tool, $count, $more) = @_;
	$more //= '{}';
	$node->sql(
		qq{SELECT wisp.act_as((ARRAY['zoe', 'ana', 'cleo'])[n % 3 + 1]),
		     wisp.call_tool('$tool', jsonb_build_object('n', n) || '$more') FROM generate_series(1, $count) n},
		role => 'app_server');
	$node->wait_until('SELECT bool_and(ended_at IS NOT NULL) FROM wisp_private.action');
	return $node->sql(
		qq{SELECT coalesce(reason, state), count(*) FROM wisp_private.action
		   WHERE tool = '$tool' AND arguments ?& ARRAY(SELECT jsonb_object_keys('$more')) GROUP BY 1 ORDER BY 1});
}

is( call_many('enter', 350),
	"succeeded|240\nthe tool refused|50\nthe trigger refused|60",
	'a deferred trigger fails its own call and no other');
is($node->sql('SELECT count(*), count(DISTINCT n), count(DISTINCT batch) < count(*) FROM app.entries'),
	'240|240|t', 'the others took effect once, in shared transactions');
is( $node->sql(
		'SELECT who, role, tickets, count(*) FROM app.firings JOIN app.entries USING (n, who) GROUP BY 1, 2, 3 ORDER BY 1'),
	"ana|wisp_agent|4|80\ncleo|wisp_agent|2|80\nzoe|wisp_agent|1|80",
	"each trigger fired once, as wisp_agent, with its own call's reach");

is( call_many('enter', 8, '{"copies": 500}'),
	"succeeded|6\nthe tool refused|1\nthe trigger refused|1",
	'so it goes with many triggers a call');
is($node->sql('SELECT count(*) FROM app.firings'), 240 + 6 * 500, 'and each of those fired once');

is( call_many('name_twice', 100),
	qq{duplicate key value violates unique constraint "names_name_key"|50\nsucceeded|50},
	'a deferred constraint fails its own call');
is(call_many('hurry', 30), 'succeeded|30', 'SET CONSTRAINTS does not reach the next tool');

is(call_many('litter', 200), "succeeded|150\nthe tool refused|50", 'nor does a cursor');
is( $node->sql(
		q{SELECT string_agg(result ->> 'found', ''), count(DISTINCT result -> 'batch') < count(result)
		  FROM wisp_private.action WHERE tool = 'litter'}),
	'|t',
	'nor a setting or an advisory lock, in a shared transaction');
is($node->sql('SELECT pg_try_advisory_lock(1)'), 't', 'the application can have the lock');

done_testing();
