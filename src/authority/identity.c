/*
 * Who this transaction acts as.
 *
 * The identity is in this backend's memory and in no setting, so SQL cannot forge it. It ends with
 * the transaction, and unwinds with a savepoint.
 */
#include "base/wisp.h"

#include "funcapi.h"
#include "utils/memutils.h"

#include "authority/directory.h"
#include "authority/identity.h"
#include "authority/sandbox.h"
#include "base/argument.h"
#include "base/json.h"
#include "base/pending.h"
#include "base/settings.h"
#include "base/text.h"

#define STEP_UP_WINDOW MINUTES(5)

typedef struct Identity
{
	Mandate mandate;
	TimestampTz mfa_at;
} Identity;

static Pending identities;

void
identity_refuse_in_tool(void)
{
	if (sandbox_running() != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("a tool cannot act as a person, decide or configure"));
}

Mandate
identity_mandate(void)
{
	const Identity *identity = pending_last(&identities);

	identity_refuse_in_tool();
	if (identity == NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("nobody is signed in"),
				errhint("Call wisp.act_as() first, in the same transaction."));
	return identity->mandate;
}

Authority *
identity_authority(Id grant_id)
{
	Mandate mandate = identity_mandate();
	Authority *authority;

	mandate.grant_id = grant_id;
	authority = authority_load(mandate);
	if (authority->revision == 0)
		report_not_found("person", mandate.person);
	if (id_is_set(grant_id) &&
		(!authority->has_grant ||
		 (mandate.within != NULL && !text_same(mandate.within, authority->grant_organization))))
		report_not_found("grant", id_print(grant_id));
	return authority;
}

void
identity_require_step_up(const Authority *authority)
{
	TimestampTz mfa_at = ((const Identity *) pending_last(&identities))->mfa_at;
	TimestampTz now = clock_now();
	const char *cause;

	if (!authority->is_mfa_enrolled)
		cause = "The person is not enrolled in MFA.";
	else if (mfa_at == 0)
		cause = "No \"mfa_at\" was given to wisp.act_as().";
	else if (mfa_at < now - STEP_UP_WINDOW)
		cause = "The last confirmation is more than 5 minutes old.";
	else if (mfa_at > now + STEP_UP_WINDOW)
		cause = "The \"mfa_at\" given to wisp.act_as() is in the future.";
	else
		return;
	ereport(
		ERROR, errcode(ERRCODE_WISP_STEP_UP_REQUIRED),
		errmsg("this needs a recent MFA confirmation"), errdetail("%s", cause),
		errhint("Have the person confirm their second factor, and pass that time as \"mfa_at\"."));
}

SQL_FUNCTION(wisp_act_as)
{
	Mandate mandate = {0};
	Identity *identity;
	MemoryContext caller;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	mandate.person = argument_host_id(fcinfo, 0);
	mandate.partner = directory_partner_of_person(mandate.person, argument_host_id(fcinfo, 1));
	mandate.within = argument_host_id(fcinfo, 2);
	if (mandate.within != NULL)
		directory_partner_of_organization(mandate.within, mandate.partner);

	caller = MemoryContextSwitchTo(TopTransactionContext);
	identity = palloc(sizeof(Identity));
	identity->mandate = (Mandate){pstrdup(mandate.partner), pstrdup(mandate.person), NO_ID,
								  text_copy(mandate.within)};
	identity->mfa_at = PG_ARGISNULL(3) ? 0 : PG_GETARG_TIMESTAMPTZ(3);
	MemoryContextSwitchTo(caller);
	pending_add(&identities, identity);
	PG_RETURN_TEXT_P(cstring_to_text(mandate.person));
}

/* Inside a tool, who the work is for. */
static const Mandate *
current_mandate(void)
{
	const Identity *identity = pending_last(&identities);

	if (sandbox_running() != NULL)
		return &sandbox_running()->authority->mandate;
	return identity != NULL ? &identity->mandate : NULL;
}

SQL_FUNCTION(wisp_current_person)
{
	if (current_mandate() == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(current_mandate()->person));
}

SQL_FUNCTION(wisp_current_partner)
{
	if (current_mandate() == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(current_mandate()->partner));
}

/* The one row that every view joins, or none. */
SQL_FUNCTION(wisp_viewer)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const Authority *viewer;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (current_mandate() == NULL)
		return (Datum) 0;
	viewer = sandbox_running() != NULL ? sandbox_running()->authority
									   : authority_load(*current_mandate());
	if (viewer->revision != 0)
		rows_return(result,
					VALUE_LIST(value_text(viewer->mandate.person),
							   value_text(viewer->mandate.within), value_reach(viewer->reach),
							   value_bool(viewer->is_admin), value_bigint(viewer->access_epoch),
							   value_id(viewer->mandate.grant_id)));
	return (Datum) 0;
}

SQL_FUNCTION(wisp_availability)
{
	const Authority *authority = identity_authority(NO_ID);
	const char *gate = authority_locked_by(authority);
	JsonBuilder json = {0};

	json_begin_object(&json, NULL);
	json_add_bool(&json, "available", gate == NULL);
	json_add_text(&json, "locked_by", gate);
	json_add_text(&json, "scope", authority->mandate.within != NULL ? "organization" : "partner");
	json_add_bool(&json, "agents_enabled", settings.agents_enabled);
	json_add_bool(&json, "tasks_enabled", settings.agents_enabled && settings.tasks_enabled);
	PG_RETURN_JSONB_P(json_finish(&json));
}
