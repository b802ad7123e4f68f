/*
 * The jsonpath expressions of a recipe, over {"inputs": ..., "steps": ...}.
 */
#ifndef WISP_PATH_H
#define WISP_PATH_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/* The parts of the document that some path compares with each other, item by item. */
typedef struct Joins
{
	bool has_inputs;
	Bitmapset *steps;
} Joins;

/* What a path may name. */
typedef struct Scope
{
	List *inputs;
	List *steps;
	Bitmapset *with_results; /* the steps that call a tool */
	int visible_steps;       /* how many of them can have run */
	Joins *joins;
} Scope;

/* Where a path's document comes from. Only the parts that it names are fetched. */
typedef struct Facts
{
	Jsonb *inputs;
	const List *steps;
	Jsonb *(*result)(void *source, int step);
	void *source;
} Facts;

typedef struct Path Path;

/* JSON in which {"$from": path} stands for what the path finds. */
typedef struct Template Template;

/* Errors name the field. */
extern Path *path_compile(const JsonbValue *json, const Scope *scope, const char *field);
extern Template *template_compile(const JsonbValue *json, const Scope *scope, const char *field);

/* A predicate that cannot be decided does not hold. */
extern bool path_holds(const Path *path, const Facts *facts);

/* Whether comparing them could take too long for a shared batch. Nothing can interrupt that. */
extern bool joins_are_large(const Joins *joins, const Facts *facts);

/* NULL if a "$from" at the top finds nothing. Deeper down, that member is left out. */
extern Jsonb *template_fill(const Template *template, const Facts *facts);

/* Whether it depends on the inputs alone. */
extern bool template_is_early(const Template *template);

/* The same, for one member of an object. One that is not there depends on nothing. */
extern bool template_member_is_early(const Template *template, const char *key);

/* For an object: the keys of its members. False if a "$from" gives the whole of it. */
extern bool template_keys(const Template *template, List **keys);

/* For an object: only the members that depend on the inputs alone. */
extern Jsonb *template_fill_early(const Template *template, Jsonb *inputs);

#endif
