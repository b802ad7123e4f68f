# Nobody outlives their partner.
# \i test/lib/roles.sql

setup { SELECT wisp.put_partner('p', 'P'); }

session putter
setup { SET ROLE app_server; BEGIN; }
step put { SELECT wisp.put_person('kim', 'p', 'Kim', '[]'); }
step put_commit { COMMIT; }

session dropper
setup { SET ROLE app_server; BEGIN; }
step drop { SELECT wisp.drop_partner('p'); }
step drop_commit { COMMIT; }
step find { SELECT wisp.act_as('kim'); }

permutation put drop put_commit drop_commit find
permutation drop put drop_commit put_commit find
