-- Raising and clearing signals. What they do to tasks is in test/t/300_signal.pl.
\i test/lib/estate.sql
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
SET ROLE app_server;

-- Clearing says whether the key was raised.
SELECT wisp.clear_signal('disk');
SELECT wisp.signal('alert', 'acme', 'Disk full', key => 'disk') IS NOT NULL FROM generate_series(1, 2);
SELECT wisp.clear_signal(' disk '), wisp.clear_signal('disk');
SELECT wisp.signal('alert', 'acme', 'Disk full again', key => 'disk') IS NOT NULL;
SELECT wisp.clear_signal('DISK'), wisp.clear_signal('disk');

-- It goes with its transaction.
BEGIN;
SELECT wisp.signal('alert', 'acme', 'Fan', key => 'fan') IS NOT NULL;
ROLLBACK;
SELECT wisp.clear_signal('fan');

-- Each partner has its own keys.
SELECT wisp.signal('alert', organization, 'Hot', key => 'heat') IS NOT NULL
FROM unnest('{acme, initech}'::text[]) organization;
SELECT wisp.clear_signal('heat');
SELECT wisp.clear_signal('heat', 'contoso'), wisp.clear_signal('heat', 'northwind');

-- What is stored.
SELECT wisp.signal(type => ' Patch_Result ', organization => ' acme ', summary => 'KB1 failed',
	kind => 'Device', id => 'acme-web', severity => 'HIGH', site => 'berlin') AS full_signal \gset
SELECT wisp.signal('alert', 'globex', 'Slow') AS bare_signal \gset
RESET ROLE;
SELECT partner, type, organization, site, severity, kind, record_id, summary, key
FROM wisp_private.signal WHERE id IN (:'full_signal', :'bare_signal') ORDER BY id;
SET ROLE app_server;

-- A clear does not read the clears before it.
RESET ROLE;
BEGIN;
SELECT wisp.signal('alert', 'acme', 'Down', key => 'often') IS NOT NULL AS raised;
SELECT pg_stat_get_xact_tuples_fetched('wisp_private.signal_key'::regclass) AS fetched \gset
SELECT count(*) FILTER (WHERE wisp.clear_signal('often')) AS were_raised FROM generate_series(1, 300);
SELECT pg_stat_get_xact_tuples_fetched('wisp_private.signal_key'::regclass) - :fetched < 3000 AS is_linear;
ROLLBACK;
SET ROLE app_server;

-- Refusals.
SELECT wisp.signal(NULL, 'acme', 'Down');
SELECT wisp.signal(' ', 'acme', 'Down');
SELECT wisp.signal('alert', 'umbrella', 'Down');
SELECT wisp.signal('alert', 'initech', 'Down', partner => 'northwind');
SELECT wisp.signal('alert', 'acme', repeat('x', 8193));
SELECT wisp.signal('alert', 'acme', 'Down', severity => 'fatal');
SELECT wisp.signal('alert', 'acme', 'Down', kind => 'device');
SELECT wisp.signal('alert', 'acme', 'Down', kind => '', id => 'acme-web');
SELECT wisp.signal('alert', 'acme', 'Down', key => '');
SELECT wisp.signal('alert', 'acme', 'Down', key => repeat('k', 257));
SELECT wisp.clear_signal(NULL);
SELECT wisp.clear_signal('disk', 'nobody');
BEGIN READ ONLY;
SELECT wisp.signal('alert', 'acme', 'Down');
ROLLBACK;
SET ROLE app_listener;
SELECT wisp.signal('alert', 'acme', 'Down');
SELECT wisp.clear_signal('disk');
