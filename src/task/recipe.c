/*
 * The Library: registering recipes, and finding them.
 *
 * Every version is kept, so that a task finishes as it began.
 */
#include "base/wisp.h"

#include "agent/agent.h"
#include "authority/identity.h"
#include "base/argument.h"
#include "base/cache.h"
#include "base/definition.h"
#include "base/json.h"
#include "task/task.h"

/* Of a digest, enough that no two recipes will share it. Every task stores one. */
#define VERSION_DIGITS 24

static void *
load_version(const char *version)
{
	static Statement find = {
		"SELECT definition FROM wisp_private.recipe_version WHERE version = $1", STATEMENT_CURRENT};
	Rows *row = sql_row(&find, value_text(version));
	Recipe *recipe;

	if (row == NULL)
		return NULL;
	recipe = recipe_compile(row_json(row));
	recipe->version = version;
	return recipe;
}

const Recipe *
recipe_of_version(const char *version)
{
	static Cache cache = {load_version};

	return cache_get(&cache, version);
}

static void *
load_current_version(const char *name)
{
	static Statement find = {
		"SELECT version FROM wisp_private.recipe WHERE name = $1 ORDER BY shipped LIMIT 1",
		STATEMENT_CURRENT};
	Rows *row = sql_row(&find, value_text(name));

	return row != NULL ? row_text(row) : NULL;
}

const Recipe *
recipe_current(const char *name)
{
	static Cache cache = {load_current_version};
	const char *version = cache_get(&cache, name);

	return version != NULL ? recipe_of_version(version) : NULL;
}

SQL_FUNCTION(wisp_register_recipe)
{
	static Statement store = {
		"WITH kept AS (INSERT INTO wisp_private.recipe_version (version, definition)"
		"  VALUES ($2, $3) ON CONFLICT DO NOTHING) "
		"INSERT INTO wisp_private.recipe (name, version) VALUES ($1, $2) "
		"ON CONFLICT (name, shipped) DO UPDATE SET version = $2"};
	const Recipe *recipe;
	const char *name;
	Jsonb *definition;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 2);
	name = argument_name(fcinfo, 0);
	definition = argument_object(fcinfo, 1);
	recipe = recipe_compile(definition);
	if (!agent_exists(recipe->agent))
		report_invalid("\"agent\" names \"%s\", which is not an agent", recipe->agent);
	for (int i = 0; i < list_length(recipe->step_names); i++)
		if (recipe->steps[i].type->check != NULL)
			recipe->steps[i].type->check(&recipe->steps[i], psprintf("steps[%d]", i));

	sql_run(&store, value_text(name),
			value_text(pnstrdup(digest_of(json_print(definition)), VERSION_DIGITS)),
			value_json(definition));
	cache_invalidate();
	PG_RETURN_TEXT_P(cstring_to_text(name));
}

SQL_FUNCTION(wisp_drop_recipe)
{
	const char *name;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	name = argument_keyword(fcinfo, 0);
	if (!definition_drop("recipe", name))
		PG_RETURN_BOOL(false);
	tasks_cancel_recipe(name);
	PG_RETURN_BOOL(true);
}
