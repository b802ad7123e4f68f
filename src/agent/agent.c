/*
 * Agents: who handles a piece of work, and how far they may go.
 */
#include "base/wisp.h"

#include "access/detoast.h"

#include "action/action.h"
#include "agent/agent.h"
#include "authority/identity.h"
#include "base/argument.h"
#include "base/cache.h"
#include "base/definition.h"
#include "base/text.h"

#define ALL_TOOLS "*"

typedef enum AgentMode
{
	MODE_OFF,
	MODE_SHADOW,
	MODE_ACT,
} AgentMode;

static const char *const mode_names[] = {"off", "shadow", "act", NULL};

typedef struct Agent
{
	AgentMode mode;
	List *tools;
} Agent;

static void *
load_agent(const char *name)
{
	static Statement find = {
		"SELECT mode, tools FROM wisp_private.agent WHERE name = $1 ORDER BY shipped LIMIT 1",
		STATEMENT_CURRENT};
	Rows *row = sql_row(&find, value_text(name));
	Agent *agent;

	if (row == NULL)
		return NULL;
	agent = palloc(sizeof(Agent));
	agent->mode = row_choice(row, mode_names);
	agent->tools = row_texts(row);
	return agent;
}

static const Agent *
agent_get(const char *name)
{
	static Cache cache = {load_agent};

	return cache_get(&cache, name);
}

bool
agent_exists(const char *name)
{
	return agent_get(name) != NULL;
}

static const char *
absence_of(const Agent *agent, const char *name)
{
	if (agent == NULL)
		return psprintf("agent \"%s\" was dropped", name);
	return agent->mode == MODE_OFF ? psprintf("agent \"%s\" is off", name) : NULL;
}

const char *
agent_absence(const char *name)
{
	return absence_of(agent_get(name), name);
}

static const char *
refusal_of_tool(const char *name, const Tool *tool)
{
	const Agent *agent = agent_get(name);

	if (agent == NULL || agent->mode == MODE_OFF)
		return absence_of(agent, name);
	if (!list_member_text(agent->tools, ALL_TOOLS) && !list_member_text(agent->tools, tool->name))
		return psprintf("agent \"%s\" does not have this tool", name);
	if (agent->mode == MODE_SHADOW && tool->tier != TIER_READS)
		return psprintf("agent \"%s\" is in shadow mode, and only proposes", name);
	return NULL;
}

void
agent_init(void)
{
	gate_set_agent_rule(refusal_of_tool);
}

SQL_FUNCTION(wisp_put_agent)
{
	static Statement put = {
		"INSERT INTO wisp_private.agent (name, instructions, model, tools, mode) "
		"SELECT $1, coalesce($2, instructions), coalesce($3, model), coalesce($4, tools, '{*}'),"
		"  coalesce($5, mode, 'act') "
		"FROM (SELECT) one LEFT JOIN (SELECT * FROM wisp_private.agent WHERE name = $1"
		"  ORDER BY shipped LIMIT 1) stored ON true "
		"ON CONFLICT (name, shipped) DO UPDATE SET (instructions, model, tools, mode) ="
		"  (excluded.instructions, excluded.model, excluded.tools, excluded.mode)"};
	const char *mode = PG_ARGISNULL(4)
						   ? NULL
						   : mode_names[text_choice(argument_text(fcinfo, 4), mode_names, "mode")];
	const char *name;
	List *tools = NIL;
	ListCell *cell;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	name = argument_name(fcinfo, 0);
	if (!PG_ARGISNULL(1) && toast_raw_datum_size(PG_GETARG_DATUM(1)) - VARHDRSZ > MAX_INPUT_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"instructions\" is larger than %d KiB", MAX_INPUT_BYTES / 1024));
	foreach (cell, argument_texts(fcinfo, 3))
		tools = lappend(tools, strcmp(lfirst(cell), ALL_TOOLS) == 0
								   ? lfirst(cell)
								   : text_identifier(lfirst(cell), "tools"));

	definition_lock("agent");
	sql_run(&put, value_text(name), value_argument(fcinfo, 1, TEXTOID),
			value_text(argument_host_id(fcinfo, 2)),
			PG_ARGISNULL(3) ? (Value){TEXTARRAYOID, true} : value_texts(tools), value_text(mode));
	cache_invalidate();
	PG_RETURN_TEXT_P(cstring_to_text(name));
}

SQL_FUNCTION(wisp_drop_agent)
{
	const char *name;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	name = argument_keyword(fcinfo, 0);
	if (!definition_drop("agent", name))
		PG_RETURN_BOOL(false);

	/* A shipped agent of that name carries on. */
	if (!agent_exists(name))
		actions_withdraw_agent(name, agent_absence(name));
	PG_RETURN_BOOL(true);
}
