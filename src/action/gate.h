/*
 * The one gate that every tool call passes, when it is proposed and again when it is released.
 */
#ifndef WISP_GATE_H
#define WISP_GATE_H

#include "action/tool.h"
#include "authority/authority.h"

typedef enum Occasion
{
	OCCASION_PROPOSAL,
	OCCASION_RELEASE,
	OCCASION_EXPLANATION, /* as a proposal, but nothing is counted */
} Occasion;

typedef enum Verdict
{
	VERDICT_PASS, /* though it may need an approval */
	VERDICT_DENY,
	VERDICT_SWITCHED_OFF,
	VERDICT_MUST_RUN_ALONE, /* a check is too slow for a shared batch */
} Verdict;

typedef struct CheckResult
{
	const char *name;
	bool is_ok;
	const char *detail;
} CheckResult;

typedef struct Call
{
	Occasion occasion;
	Authority *authority;
	const char *agent; /* NULL when a person calls */
	const char *tool_name;
	Jsonb *arguments;      /* the gate puts them in the schema's types, and ids in strings */
	ApprovalKind approval; /* the gate may raise this */
	bool is_approved;

	/* What the gate found. */
	const Tool *tool;
	List *records;
	const Reach *needs;         /* the tool's permission over the targets */
	const Reach *decider_needs; /* what it takes to approve */
	List *deciders;
	const char *reason;
	List *checks; /* for an explanation */
} Call;

extern Verdict gate_check(Call *call);

/* Says why an agent may not call a tool, or gives NULL. */
extern void gate_set_agent_rule(const char *(*rule)(const char *agent, const Tool *tool));

#endif
