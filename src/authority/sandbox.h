/*
 * Runs foreign code: the application's functions, and queries on its tables.
 */
#ifndef WISP_SANDBOX_H
#define WISP_SANDBOX_H

#include "authority/authority.h"
#include "base/clock.h"

typedef struct Sandbox
{
	const char *name; /* under which its pace is remembered */
	Authority *authority;
	const char *write_permission; /* NULL for code that only reads; writing takes a worker */
	const char *search_path;      /* NULL to keep ours */
	Span timeout;

	/* What it allocates is in the caller's memory context, and outlives the sandbox. */
	void (*run)(void *argument);
	void *argument;

	const char *error; /* the message alone: a DETAIL can show rows that are out of reach */
	bool was_blocked;  /* by another transaction */

	const struct Guards *guards;
} Sandbox;

typedef enum SandboxResult
{
	SANDBOX_DONE,
	SANDBOX_FAILED,
	SANDBOX_MUST_RUN_ALONE, /* it was too slow for a shared batch, and has been rolled back */
} SandboxResult;

extern SandboxResult sandbox_run(Sandbox *sandbox);

/* For a check. One that another transaction blocks has no answer, and raises an error. */
extern SandboxResult sandbox_check(Sandbox *sandbox);

/* The sandbox that we are inside, or NULL. */
extern const Sandbox *sandbox_running(void);

#endif
