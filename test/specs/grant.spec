# Making a grant, against another grant and against changes to what it depends on.
# \i test/lib/estate.sql

setup
{
	DO $$ BEGIN
		PERFORM wisp.put_plan('pro', true, 200);
		PERFORM wisp.put_partner('p', 'P');
		PERFORM wisp.put_organization(id, 'p', id) FROM unnest(ARRAY['one', 'two']) id;
		PERFORM wisp.put_person(id, 'p', id, jsonb_build_object('permissions', ARRAY['*'], 'organizations', 'all'), true)
		FROM unnest(ARRAY['kim', 'lee']) id;
	END $$;
}

teardown
{
	DO $$ BEGIN PERFORM wisp.drop_partner('p'); END $$;
}

session kim
setup { SET ROLE app_server; }
step begin { BEGIN; }
step begin_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT wisp.act_as('kim'); }
step create { DO $$ BEGIN PERFORM wisp.act_as('kim', mfa_at => now()), wisp.create_grant(); END $$; }
step commit { COMMIT; }

session other
setup { SET ROLE app_server; }
step o_begin { BEGIN; }
step o_create
{
	DO $$ BEGIN
		PERFORM wisp.act_as('kim', mfa_at => now()), wisp.create_grant();
	EXCEPTION WHEN unique_violation THEN
		RAISE '%', SQLERRM;
	END $$;
}
step narrow
{
	SELECT wisp.put_person('kim', 'p',
		reach => jsonb_build_object('permissions', ARRAY['*'], 'organizations', ARRAY['one']));
}
step suspend { SELECT wisp.put_person('kim', 'p', suspended => true); }
step switch_off { SELECT wisp.act_as('lee'), wisp.set_partner_enabled(false); }
step drop_two { SELECT wisp.drop_organization('two'); }
step drop_kim { SELECT wisp.drop_person('kim'); }
step o_commit { COMMIT; }
step show
{
	SELECT wisp.act_as('lee');
	SELECT state, pause_reason, snapshot FROM wisp.grants WHERE state <> 'revoked';
}

session admin
setup { SET ROLE app_admin; }
step a_begin { BEGIN; }
step exclude { SELECT wisp.put_plan('pro', false, 200); }
step a_commit { COMMIT; }

session second_admin
setup { SET ROLE app_admin; }
step include { SELECT wisp.put_plan('pro', true, 200); }

# Of two at once, one is made.
permutation begin create o_create commit show

# A change that comes second waits, and then finds the grant.
permutation begin create suspend commit show
permutation begin create switch_off commit show
permutation begin create drop_two commit show
permutation begin create drop_kim commit show
permutation begin create exclude commit show

# A grant that comes second waits, and then sees the change.
permutation o_begin narrow create o_commit show
permutation o_begin suspend create o_commit show
permutation o_begin switch_off create o_commit show
permutation o_begin drop_two create o_commit show
permutation a_begin exclude create a_commit show

# It cannot be made from an old snapshot.
permutation begin_rr narrow create commit show

# The last word on a plan stands.
permutation create a_begin exclude include a_commit show
