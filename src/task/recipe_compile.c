/*
 * Checks a recipe's definition, and turns it into steps.
 */
#include "base/wisp.h"

#include "base/json.h"
#include "base/text.h"
#include "base/value.h"
#include "task/recipe.h"

#define DEFAULT_DEADLINE HOURS(72)
#define DEFAULT_AGENT "operator"
#define MOST_RETRIES 100
#define MAX_STEP_KEYS 16
#define MAX_STEP_NAME_BYTES 64

static const StepType *const step_types[] = {&tool_step, &wait_step, &check_step, &report_step,
											 &model_step};

static const char *
field_of(const char *field, const char *key)
{
	return field != NULL ? psprintf("%s.%s", field, key) : key;
}

/* NULL if the member is absent. */
const char *
recipe_text(const JsonbValue *object, const char *key, const char *field)
{
	JsonbValue *value = json_member(object, key);

	if (value != NULL && value->type != jbvString)
		report_invalid("\"%s\" must be a string", field_of(field, key));
	return json_text(value);
}

/* An interval's text, or a number of seconds; 0 if the member is absent. */
Span
recipe_span(const JsonbValue *object, const char *key, const char *field)
{
	JsonbValue *value = json_member(object, key);

	if (value == NULL)
		return 0;
	return span_parse(value->type == jbvNumeric ? json_text(value)
												: recipe_text(object, key, field),
					  field_of(field, key));
}

/* An input is required unless it has a default, or says "optional": true. */
static Schema *
compile_inputs(const JsonbValue *inputs, Scope *scope)
{
	JsonBuilder json = {0};
	List *required = NIL;
	ListCell *cell;

	if (!json_is_object(inputs))
		report_invalid("\"inputs\" must be an object");
	json_begin_object(&json, NULL);
	json_add_text(&json, "type", "object");
	json_begin_object(&json, "properties");
	foreach_member (input, inputs)
	{
		JsonbValue *optional = json_member(input.value, "optional");
		Jsonb *schema;

		if (!json_is_object(input.value))
			report_invalid("\"inputs.%s\" must be a JSON Schema, such as {\"type\": \"string\"}",
						   input.key);
		if (optional != NULL && optional->type != jbvBool)
			report_invalid("\"inputs.%s.optional\" must be true or false", input.key);
		schema = DatumGetJsonbP(DirectFunctionCall2(jsonb_delete,
													JsonbPGetDatum(JsonbValueToJsonb(input.value)),
													CStringGetTextDatum("optional")));
		schema_compile(json_root(schema), field_of("inputs", input.key));
		json_add(&json, input.key, json_root(schema));

		scope->inputs = lappend(scope->inputs, input.key);
		if (!(optional != NULL && optional->val.boolean) &&
			json_member(input.value, "default") == NULL)
			required = lappend(required, input.key);
	}
	json_end(&json);
	json_begin_array(&json, "required");
	foreach (cell, required)
		json_add_text(&json, NULL, lfirst(cell));
	return schema_compile(json_root(json_finish(&json)), "inputs");
}

static const char *
step_field(int index)
{
	return psprintf("steps[%d]", index);
}

/* Anyone who can connect may hear a step's name, so it is held to the form of a name. */
static List *
read_step_names(const JsonbValue *steps)
{
	List *names = NIL;

	if (!json_is_array(steps) || json_count(steps) == 0)
		report_invalid("\"steps\" must be an array of at least one step");
	if (json_count(steps) > MAX_RECIPE_STEPS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"steps\" has more than %d steps", MAX_RECIPE_STEPS));

	foreach_element (step, steps)
	{
		const char *field = step_field(step.index);
		const char *name;

		if (!json_is_object(step.value))
			report_invalid("\"%s\" must be an object", field);
		if ((name = recipe_text(step.value, "name", field)) == NULL)
			report_invalid("\"%s.name\" is required", field);
		text_identifier(name, field_of(field, "name"));
		name = text_trim(name);
		if (list_member_text(names, name))
			report_invalid("\"%s.name\" repeats \"%s\"", field, name);
		names = lappend(names, (char *) name);
	}
	return names;
}

static const StepType *
choose_type(const JsonbValue *json, const char *field)
{
	const char *keys[MAX_STEP_KEYS] = {"name", "description", "when", "after", "retry"};
	const StepType *chosen = NULL;
	StringInfoData choices;
	int count = 0;

	initStringInfo(&choices);
	for (size_t i = 0; i < lengthof(step_types); i++)
	{
		appendStringInfo(&choices, "%s\"%s\"", i > 0 ? ", " : "", step_types[i]->key);
		if (json_member(json, step_types[i]->key) == NULL)
			continue;
		if (chosen != NULL)
			report_invalid("\"%s\" cannot have both \"%s\" and \"%s\"", field, chosen->key,
						   step_types[i]->key);
		chosen = step_types[i];
	}
	if (chosen == NULL)
		report_invalid("\"%s\" needs one of %s", field, choices.data);

	while (keys[count] != NULL)
		count++;
	keys[count++] = chosen->key;
	for (const char *const *key = chosen->other_keys; key != NULL && *key != NULL; key++)
		keys[count++] = *key;
	json_check_keys(json, keys, field);
	return chosen;
}

static void
compile_retry(Step *step, const JsonbValue *json, const Scope *scope, int index, const char *field)
{
	static const char *const keys[] = {"from", "times", NULL};
	const char *from;

	json_check_keys(json, keys, field);
	if ((from = recipe_text(json, "from", field)) == NULL)
		report_invalid("\"%s.from\" is required", field);
	for (int i = 0; i <= index; i++)
		if (strcmp(text_trim(from), list_nth(scope->steps, i)) == 0)
			step->retry_from = i;
	if (step->retry_from == NO_STEP)
		report_invalid("\"%s.from\" names \"%s\", which is not this step or an earlier one", field,
					   text_clip(from, MAX_STEP_NAME_BYTES));
	if (!json_integer(json_member(json, "times"), &step->retry_times) || step->retry_times < 0 ||
		step->retry_times > MOST_RETRIES)
		report_invalid("\"%s.times\" must be a whole number from 0 to %d", field, MOST_RETRIES);
}

static void
compile_step(Step *step, const JsonbValue *json, const Scope *scope, int index)
{
	const char *field = step_field(index);
	JsonbValue *part;

	*step = (Step){choose_type(json, field), list_nth(scope->steps, index), .retry_from = NO_STEP};
	recipe_text(json, "description", field);
	if ((part = json_member(json, "when")) != NULL)
		step->when = path_compile(part, scope, field_of(field, "when"));
	if ((part = json_member(json, "after")) != NULL)
		step->after = wait_compile(step, part, scope, field_of(field, "after"));
	if ((part = json_member(json, "retry")) != NULL)
		compile_retry(step, part, scope, index, field_of(field, "retry"));
	step->type->compile(step, json, scope, field);
	if (step->retry_from != NO_STEP && !step->can_fall_short)
		report_invalid("\"%s.retry\" needs a \"check\", an \"expect\" or a wait for a signal",
					   field);
}

Recipe *
recipe_compile(Jsonb *definition)
{
	static const char *const keys[] = {"description", "agent", "deadline", "inputs", "steps", NULL};
	const JsonbValue *json = json_root(definition);
	const JsonbValue *inputs = json_member(json, "inputs");
	const JsonbValue *steps = json_member(json, "steps");
	Recipe *recipe = palloc0(sizeof(Recipe));
	Scope scope = {.joins = &recipe->joins};
	bool has_retry = false;

	json_check_keys(json, keys, "definition");
	recipe_text(json, "description", NULL);
	recipe->agent = recipe_text(json, "agent", NULL);
	recipe->agent = recipe->agent != NULL ? text_identifier(recipe->agent, "agent") : DEFAULT_AGENT;
	recipe->deadline = recipe_span(json, "deadline", NULL);
	if (recipe->deadline == 0)
		recipe->deadline = DEFAULT_DEADLINE;
	recipe->inputs = compile_inputs(inputs != NULL ? inputs : json_root(json_parse("{}")), &scope);
	recipe->step_names = scope.steps = read_step_names(steps);

	foreach_element (step, steps)
	{
		has_retry |= json_member(step.value, "retry") != NULL;
		if (json_member(step.value, tool_step.key) != NULL)
			scope.with_results = bms_add_member(scope.with_results, step.index);
	}

	recipe->steps = palloc(sizeof(Step) * list_length(scope.steps));
	foreach_element (step, steps)
	{
		/* On a second round a step can see the results of later ones. */
		scope.visible_steps = has_retry ? list_length(scope.steps) : step.index;
		compile_step(&recipe->steps[step.index], step.value, &scope, step.index);
	}
	return recipe;
}
