-- The steps that every engine runs. Each takes the result of the one before.

CREATE SCHEMA app;

CREATE FUNCTION app.step(n integer) RETURNS integer LANGUAGE sql AS $$ SELECT n + 1 $$;

-- The first step, given 0, reads the clock in microseconds; the rest pass its reading on.
CREATE FUNCTION app.stamp(n bigint) RETURNS bigint LANGUAGE sql AS $$
  SELECT CASE n WHEN 0 THEN (date_part('epoch', clock_timestamp()) * 1e6)::bigint ELSE n END
$$;
