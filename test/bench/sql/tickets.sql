-- A million tickets of 1,000 organizations with four sites each, twice: guarded, and not.

CREATE TABLE app.plain_tickets AS
  SELECT i AS id, i % 1000 + 1 AS org_id, 'site-' || i / 1000 % 4 AS site, 'Ticket ' || i AS subject,
         -- Distinct, so that a top 50 has one answer, and unrelated to the rows' order.
         timestamptz '2025-01-01' + i * 611953 % 1000003 * interval '1 s' AS opened_at
  FROM generate_series(0, 999999::bigint) i;
CREATE TABLE app.tickets AS TABLE app.plain_tickets;

ALTER TABLE app.plain_tickets ADD PRIMARY KEY (id);
CREATE INDEX ON app.plain_tickets (org_id, site);
CREATE INDEX ON app.plain_tickets (opened_at);
ALTER TABLE app.tickets ADD PRIMARY KEY (id);
CREATE INDEX ON app.tickets (org_id, site);
CREATE INDEX ON app.tickets (opened_at);

SELECT wisp.register_kind(name => 'ticket', relation => 'app.tickets', id_column => 'id',
  label_column => 'subject', organization_column => 'org_id', site_column => 'site',
  permission => 'tickets:read', enable_row_security => true);
SELECT wisp.allow_table(relation => 'app.plain_tickets');
GRANT SELECT ON app.tickets, app.plain_tickets TO wisp_agent;
