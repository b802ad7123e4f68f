/*
 * The arguments of a function called from SQL. Errors name them as the catalog does.
 */
#ifndef WISP_ARGUMENT_H
#define WISP_ARGUMENT_H

#include "utils/jsonb.h"

#include "base/clock.h"
#include "base/value.h"

extern const char *argument_field(FunctionCallInfo fcinfo, int n);

/* Refuses a NULL among the first so many. */
extern void arguments_require(FunctionCallInfo fcinfo, int count);

/* Each of these gives NULL, or none, for SQL's NULL. */
extern char *argument_text(FunctionCallInfo fcinfo, int n);
extern char *argument_host_id(FunctionCallInfo fcinfo, int n);
extern char *argument_keyword(FunctionCallInfo fcinfo, int n);
extern char *argument_name(FunctionCallInfo fcinfo, int n);
extern Id argument_id(FunctionCallInfo fcinfo, int n);
extern Span argument_span(FunctionCallInfo fcinfo, int n);
extern bool argument_flag(FunctionCallInfo fcinfo, int n);

/* The strings of a text[], none of them NULL. */
extern List *argument_texts(FunctionCallInfo fcinfo, int n);

/* A JSON object within the input limits. */
extern Jsonb *argument_object(FunctionCallInfo fcinfo, int n);

/* A whole number from 1 to the most; 0 for NULL. */
extern int argument_count(FunctionCallInfo fcinfo, int n, int most);

/* The one error for whatever is missing or hidden. */
#define report_not_found(noun, name)                                                               \
	ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND), errmsg("%s \"%s\" was not found", noun, name))

#endif
