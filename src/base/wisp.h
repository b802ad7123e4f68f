/*
 * The first include of every file: PostgreSQL's basics, our SQLSTATEs and our input limits.
 */
#ifndef WISP_H
#define WISP_H

/* PostgreSQL 15 leaves this empty, and we hide every symbol that lacks it. */
#define PGDLLEXPORT __attribute__((visibility("default")))

#include "postgres.h"

#include "fmgr.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* docs/errors.md describes each of these. */
#define ERRCODE_WISP_STEP_UP_REQUIRED MAKE_SQLSTATE('W', 'S', '0', '0', '1')
#define ERRCODE_WISP_SWITCHED_OFF MAKE_SQLSTATE('W', 'S', '0', '0', '2')
#define ERRCODE_WISP_PROTECTED MAKE_SQLSTATE('W', 'S', '0', '0', '3')
#define ERRCODE_WISP_DIGEST_MISMATCH MAKE_SQLSTATE('W', 'S', '0', '0', '4')
#define ERRCODE_WISP_HISTORY_LOST MAKE_SQLSTATE('W', 'S', '0', '0', '5')
#define ERRCODE_WISP_KEY_REUSED MAKE_SQLSTATE('W', 'S', '0', '0', '6')

#define MAX_ID_BYTES 256
#define MAX_TEXT_BYTES 8192
#define MAX_REASON_BYTES 2000
#define MAX_INPUT_BYTES (256 * 1024)
#define MAX_RESULT_BYTES (1024 * 1024)
#define MAX_ATTACHMENT_BYTES (10 * 1024 * 1024)
#define MAX_JSON_DEPTH 64
#define MAX_RECIPE_STEPS 200
#define MAX_REACH_ORGANIZATIONS 100000

#define report_invalid(...)                                                                        \
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg(__VA_ARGS__))

/* Defines a function that SQL can call. */
#define SQL_FUNCTION(name)                                                                         \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	PGDLLEXPORT Datum name(PG_FUNCTION_ARGS)

#endif
