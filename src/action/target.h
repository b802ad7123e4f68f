/*
 * The records that a call is aimed at.
 */
#ifndef WISP_TARGET_H
#define WISP_TARGET_H

#include "action/tool.h"
#include "authority/record.h"
#include "authority/sandbox.h"

typedef struct Targets
{
	Jsonb *arguments;  /* with each id as its table spells it */
	const List *known; /* records that this transaction has just found */
	List *records;
	const char *refusal;
	bool is_hidden; /* or missing: the refusal is the same */
} Targets;

/* Finds the records that the arguments name, each of which the permission must cover. */
extern SandboxResult targets_find(Targets *targets, const Tool *tool, Authority *authority,
								  const char *permission);

/* The arguments with each id that is a number as a string, which no reader of JSON rounds. */
extern Jsonb *targets_as_strings(const Tool *tool, Jsonb *arguments);

/* The reverse, for each id that is a whole number. */
extern Jsonb *targets_as_numbers(const Tool *tool, Jsonb *arguments);

/* The permission over the places of these records. */
extern const Reach *targets_reach(const List *records, const char *permission);

#endif
