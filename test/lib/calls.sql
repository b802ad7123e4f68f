\set calls_echo :ECHO \set ECHO none
-- Two ways to try something and print what came of it. Run it as a superuser; it prints nothing.
\pset format unaligned
\pset tuples_only on

-- Returns the statement's value, or its error. With a person, it runs just after they passed MFA.
CREATE FUNCTION attempt(statement text, person text DEFAULT NULL, organization text DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	answer text;
BEGIN
	IF person IS NOT NULL THEN
		PERFORM wisp.act_as(person, organization => organization, mfa_at => wisp.now());
	END IF;
	EXECUTE statement INTO answer;
	RETURN answer;
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ': ' || regexp_replace(SQLERRM, '[0-9a-f-]{36}', '<id>');
END
$$;

-- Calls a tool and waits for a worker. Returns the result, or that part of it; or why there is none.
CREATE PROCEDURE run(person text, tool text, arguments jsonb DEFAULT '{}', path jsonpath DEFAULT NULL,
	partner text DEFAULT NULL, organization text DEFAULT NULL, grant_id uuid DEFAULT NULL,
	INOUT outcome text DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
	action uuid;
BEGIN
	PERFORM wisp.act_as(person, partner, organization);
	action := wisp.call_tool(tool, arguments, grant_id);
	COMMIT;
	PERFORM wisp.act_as(person, partner, organization);
	PERFORM wisp.wait_for(action);
	SELECT CASE WHEN state <> 'succeeded' THEN concat_ws(': ', state, reason)
		WHEN path IS NULL THEN result::text ELSE jsonb_path_query_array(result, path)::text END
	INTO outcome FROM wisp.actions WHERE id = action;
	COMMIT;
END
$$;

\set ids '''$.records[*].id'''
\set ECHO :calls_echo
