-- The type wisp.reach: a set of (permission, organization, site).

CREATE TYPE wisp.reach;

CREATE FUNCTION wisp.reach_in(input cstring) RETURNS wisp.reach
	AS 'MODULE_PATHNAME', 'wisp_reach_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_in IS 'Reads a reach from JSON text.';

CREATE FUNCTION wisp.reach_out(reach wisp.reach) RETURNS cstring
	AS 'MODULE_PATHNAME', 'wisp_reach_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_out IS 'Writes a reach as JSON text.';

CREATE FUNCTION wisp.reach_recv(message internal) RETURNS wisp.reach
	AS 'MODULE_PATHNAME', 'wisp_reach_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_recv IS 'Reads a reach from its binary form.';

CREATE FUNCTION wisp.reach_send(reach wisp.reach) RETURNS bytea
	AS 'MODULE_PATHNAME', 'wisp_reach_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_send IS 'Writes a reach as a version byte and JSON text.';

CREATE TYPE wisp.reach (
	INPUT = wisp.reach_in,
	OUTPUT = wisp.reach_out,
	RECEIVE = wisp.reach_recv,
	SEND = wisp.reach_send,
	INTERNALLENGTH = VARIABLE,
	ALIGNMENT = int4,
	STORAGE = extended
);
COMMENT ON TYPE wisp.reach IS 'A set of (permission, organization, site), written as JSON.';

CREATE FUNCTION wisp.reach_from_jsonb(entries jsonb) RETURNS wisp.reach
	AS 'MODULE_PATHNAME', 'wisp_reach_from_jsonb' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_from_jsonb IS 'Reads a reach from one entry or an array of them.';

CREATE FUNCTION wisp.reach_to_jsonb(reach wisp.reach) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'wisp_reach_to_jsonb' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_to_jsonb IS 'A reach as an array of entries.';

CREATE CAST (jsonb AS wisp.reach) WITH FUNCTION wisp.reach_from_jsonb(jsonb) AS IMPLICIT;
COMMENT ON CAST (jsonb AS wisp.reach) IS 'Reads a reach from one entry or an array of them.';

CREATE CAST (wisp.reach AS jsonb) WITH FUNCTION wisp.reach_to_jsonb(wisp.reach) AS ASSIGNMENT;
COMMENT ON CAST (wisp.reach AS jsonb) IS 'A reach as an array of entries.';

CREATE FUNCTION wisp.reach_contains(whole wisp.reach, part wisp.reach) RETURNS boolean
	AS 'MODULE_PATHNAME', 'wisp_reach_contains' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_contains IS 'Whether the first has all of the second.';

CREATE FUNCTION wisp.reach_contained(part wisp.reach, whole wisp.reach) RETURNS boolean
	AS 'MODULE_PATHNAME', 'wisp_reach_contained' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_contained IS 'Whether the second has all of the first.';

CREATE FUNCTION wisp.reach_equal(a wisp.reach, b wisp.reach) RETURNS boolean
	AS 'MODULE_PATHNAME', 'wisp_reach_equal' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_equal IS 'Whether both are the same set.';

CREATE FUNCTION wisp.reach_not_equal(a wisp.reach, b wisp.reach) RETURNS boolean
	AS 'MODULE_PATHNAME', 'wisp_reach_not_equal' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_not_equal IS 'Whether the sets differ.';

CREATE FUNCTION wisp.reach_intersect(a wisp.reach, b wisp.reach) RETURNS wisp.reach
	AS 'MODULE_PATHNAME', 'wisp_reach_intersect' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_intersect IS 'What both have.';

CREATE FUNCTION wisp.reach_union(a wisp.reach, b wisp.reach) RETURNS wisp.reach
	AS 'MODULE_PATHNAME', 'wisp_reach_union' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_union IS 'What either has.';

CREATE FUNCTION wisp.reach_hash(reach wisp.reach) RETURNS integer
	AS 'MODULE_PATHNAME', 'wisp_reach_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION wisp.reach_hash IS 'A hash that equal reaches share.';

-- The operators are in pg_catalog, so that they work whatever the search_path.

CREATE OPERATOR pg_catalog.@> (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_contains,
	COMMUTATOR = OPERATOR(pg_catalog.<@), RESTRICT = contsel, JOIN = contjoinsel
);
COMMENT ON OPERATOR pg_catalog.@> (wisp.reach, wisp.reach)
	IS 'Whether the first has all of the second.';

CREATE OPERATOR pg_catalog.<@ (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_contained,
	COMMUTATOR = OPERATOR(pg_catalog.@>), RESTRICT = contsel, JOIN = contjoinsel
);
COMMENT ON OPERATOR pg_catalog.<@ (wisp.reach, wisp.reach)
	IS 'Whether the second has all of the first.';

CREATE OPERATOR pg_catalog.= (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_equal,
	COMMUTATOR = OPERATOR(pg_catalog.=), NEGATOR = OPERATOR(pg_catalog.<>),
	RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);
COMMENT ON OPERATOR pg_catalog.= (wisp.reach, wisp.reach) IS 'Whether both are the same set.';

CREATE OPERATOR pg_catalog.<> (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_not_equal,
	COMMUTATOR = OPERATOR(pg_catalog.<>), NEGATOR = OPERATOR(pg_catalog.=),
	RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR pg_catalog.<> (wisp.reach, wisp.reach) IS 'Whether the sets differ.';

CREATE OPERATOR pg_catalog.& (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_intersect,
	COMMUTATOR = OPERATOR(pg_catalog.&)
);
COMMENT ON OPERATOR pg_catalog.& (wisp.reach, wisp.reach) IS 'What both have.';

CREATE OPERATOR pg_catalog.| (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_union,
	COMMUTATOR = OPERATOR(pg_catalog.|)
);
COMMENT ON OPERATOR pg_catalog.| (wisp.reach, wisp.reach) IS 'What either has.';

-- And in wisp, for callers who write OPERATOR(wisp.@>).

CREATE OPERATOR wisp.@> (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_contains,
	COMMUTATOR = OPERATOR(wisp.<@), RESTRICT = contsel, JOIN = contjoinsel
);
COMMENT ON OPERATOR wisp.@> (wisp.reach, wisp.reach) IS 'Whether the first has all of the second.';

CREATE OPERATOR wisp.<@ (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_contained,
	COMMUTATOR = OPERATOR(wisp.@>), RESTRICT = contsel, JOIN = contjoinsel
);
COMMENT ON OPERATOR wisp.<@ (wisp.reach, wisp.reach) IS 'Whether the second has all of the first.';

CREATE OPERATOR wisp.= (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_equal,
	COMMUTATOR = OPERATOR(wisp.=), NEGATOR = OPERATOR(wisp.<>),
	RESTRICT = eqsel, JOIN = eqjoinsel
);
COMMENT ON OPERATOR wisp.= (wisp.reach, wisp.reach) IS 'Whether both are the same set.';

CREATE OPERATOR wisp.<> (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_not_equal,
	COMMUTATOR = OPERATOR(wisp.<>), NEGATOR = OPERATOR(wisp.=),
	RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR wisp.<> (wisp.reach, wisp.reach) IS 'Whether the sets differ.';

CREATE OPERATOR wisp.& (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_intersect,
	COMMUTATOR = OPERATOR(wisp.&)
);
COMMENT ON OPERATOR wisp.& (wisp.reach, wisp.reach) IS 'What both have.';

CREATE OPERATOR wisp.| (
	LEFTARG = wisp.reach, RIGHTARG = wisp.reach, FUNCTION = wisp.reach_union,
	COMMUTATOR = OPERATOR(wisp.|)
);
COMMENT ON OPERATOR wisp.| (wisp.reach, wisp.reach) IS 'What either has.';

-- DISTINCT, GROUP BY and comparing whole rows find equality through an operator class.
CREATE OPERATOR CLASS wisp.reach_ops DEFAULT FOR TYPE wisp.reach USING hash AS
	OPERATOR 1 pg_catalog.=,
	FUNCTION 1 wisp.reach_hash(wisp.reach);
COMMENT ON OPERATOR CLASS wisp.reach_ops USING hash IS 'Hashes reaches by the set they stand for.';
