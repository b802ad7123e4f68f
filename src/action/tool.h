/*
 * Tools, as each backend knows them.
 */
#ifndef WISP_TOOL_H
#define WISP_TOOL_H

#include "action/routine.h"
#include "action/schema.h"
#include "authority/kind.h"
#include "base/clock.h"

#define TIER_READS 1
#define TIER_ASKS_FIRST 3
#define TIER_NEVER 4

/* From the least demanding to the most. */
typedef enum ApprovalKind
{
	APPROVAL_NONE,
	APPROVAL_SUPERVISED,
	APPROVAL_FOUR_EYES,
} ApprovalKind;

extern const char *const approval_kind_names[];

/* An argument, and the kind of record or protected resource that it names. */
typedef struct KindedArgument
{
	const char *name;
	const char *kind;
} KindedArgument;

extern bool kinded_arguments_have(const List *arguments, const char *name);

typedef struct Tool
{
	const char *name;
	const char *description;
	const char *version; /* covers the definition, and the source of its functions */
	int tier;
	ApprovalKind approval; /* for a call that is tier 3 */
	const char *permission;
	const Schema *schema;
	List *targets;
	List *protected_arguments;

	/* Runs inside a sandbox. A tool with nothing to run is a command. */
	Jsonb *(*run)(const struct Tool *tool, Jsonb *arguments);
	Routine *handler;
	const Kind *kind; /* of a get_ or list_ tool */

	Routine *precondition;
	Routine *escalate_when;
	const char *search_path;
	int rate_limit;
	Span rate_window;
	Span timeout;
	Span approval_ttl;
	bool is_idempotent;

	const char *problem; /* why it cannot be used, if one of its functions has gone */
} Tool;

/* Good until the transaction ends; NULL if there is none. */
extern const Tool *tool_get(const char *name);

/* Whether the schema describes more than the handler's one jsonb parameter. */
extern bool tool_passes_whole_object(const Routine *handler, Jsonb *parameters);

#endif
