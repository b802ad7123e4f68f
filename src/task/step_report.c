/*
 * A report step: sets the task's outcome and summary, from the first case that applies.
 */
#include "base/wisp.h"

#include "base/json.h"
#include "base/text.h"
#include "task/task.h"

typedef struct ReportCase
{
	Path *when;
	Outcome outcome;
	Template *summary;
} ReportCase;

static void
compile(Step *step, const JsonbValue *json, const Scope *scope, const char *step_field)
{
	static const char *const keys[] = {"when", "outcome", "summary", NULL};
	static const char *const outcomes[] = {"verified_resolved", "no_action_needed", "done", NULL};
	const JsonbValue *cases = json_member(json, "report");

	if (!json_is_array(cases))
		report_invalid("\"%s.report\" must be an array of cases", step_field);
	foreach_element (element, cases)
	{
		const char *field = psprintf("%s.report[%d]", step_field, element.index);
		ReportCase *report = palloc0(sizeof(ReportCase));
		const char *outcome;
		JsonbValue *part;

		json_check_keys(element.value, keys, field);
		outcome = recipe_text(element.value, "outcome", field);
		report->outcome = outcome == NULL
							  ? OUTCOME_DONE
							  : OUTCOME_VERIFIED_RESOLVED +
									text_choice(outcome, outcomes, psprintf("%s.outcome", field));
		if ((part = json_member(element.value, "when")) != NULL)
			report->when = path_compile(part, scope, psprintf("%s.when", field));
		if ((part = json_member(element.value, "summary")) == NULL)
			report_invalid("\"%s.summary\" is required", field);
		report->summary = template_compile(part, scope, psprintf("%s.summary", field));

		/* Everyone who can read the task reads this, and a step's result may not be for them. */
		if (!template_is_early(report->summary))
			report_invalid("\"%s.summary\" can use the inputs, but not the results of steps",
						   field);
		step->details = lappend(step->details, report);
	}
}

static const char *
join_parts(Jsonb *parts)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, parts != NULL ? json_texts(json_root(parts)) : NIL)
		appendStringInfoString(&text, lfirst(cell) != NULL ? lfirst(cell) : "");
	return text_clip(text.data, MAX_TEXT_BYTES);
}

static StepResult
run(Task *task, const Step *step)
{
	Facts facts = task_facts(task);
	ListCell *cell;

	foreach (cell, (List *) step->details)
	{
		const ReportCase *report = lfirst(cell);

		if (report->when != NULL && !path_holds(report->when, &facts))
			continue;
		task->outcome = report->outcome;
		task->summary = join_parts(template_fill(report->summary, &facts));
		break;
	}
	return STEP_DONE;
}

const StepType report_step = {"report", NULL, compile, run};
