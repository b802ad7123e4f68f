/*
 * How a later subject hears from an earlier one: a list of functions, filled at start-up.
 */
#ifndef WISP_HOOK_H
#define WISP_HOOK_H

#define MAX_HOOK_FUNCTIONS 16

#define Hook(FunctionType)                                                                         \
	struct                                                                                         \
	{                                                                                              \
		FunctionType functions[MAX_HOOK_FUNCTIONS];                                                \
		int count;                                                                                 \
	}

#define hook_add(hook, function)                                                                   \
	do                                                                                             \
	{                                                                                              \
		if ((hook).count == MAX_HOOK_FUNCTIONS)                                                    \
			elog(ERROR, "too many functions in a hook");                                           \
		(hook).functions[(hook).count++] = (function);                                             \
	} while (0)

#define hook_call(hook, ...)                                                                       \
	do                                                                                             \
	{                                                                                              \
		for (int hook_index = 0; hook_index < (hook).count; hook_index++)                          \
			(hook).functions[hook_index](__VA_ARGS__);                                             \
	} while (0)

#endif
