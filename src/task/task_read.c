/*
 * The task page, and a record's feed of tasks.
 */
#include "base/wisp.h"

#include "funcapi.h"

#include "authority/kind.h"
#include "base/argument.h"
#include "base/sql.h"

/* Every operation is listed. What went in and came out is shown as far as wisp.actions shows it. */
SQL_FUNCTION(wisp_task)
{
	static Statement find = {
		"SELECT to_jsonb(t) || jsonb_build_object('runs', '[]'::jsonb, 'records', ("
		"    SELECT coalesce(jsonb_agg(jsonb_build_object('kind', kind, 'id', record_id)"
		"  ORDER BY kind, record_id), '[]')"
		"    FROM wisp_private.task_record WHERE task_id = $1), 'operations', ("
		"    SELECT coalesce(jsonb_agg(jsonb_build_object('id', a.id, 'step', a.step, 'tool',"
		"  a.tool,"
		"      'state', coalesce(shown.state, a.state), 'approval', a.approval_state,"
		"  'decided_by', a.decided_by,"
		"      'arguments', shown.arguments, 'result', shown.result, 'reason', shown.reason,"
		"      'created_at', a.created_at, 'ended_at', a.ended_at) ORDER BY a.id), '[]')"
		"    FROM wisp_private.action a"
		"    LEFT JOIN (SELECT * FROM wisp.actions WHERE task_id = $1) shown USING (id)"
		"    WHERE a.partner = t.partner AND a.task_id = $1)) "
		"FROM wisp.tasks t WHERE id = $1"};
	Rows *row;

	arguments_require(fcinfo, 1);
	if ((row = sql_row(&find, value_id(argument_id(fcinfo, 0)))) == NULL)
		report_not_found("task", id_print(argument_id(fcinfo, 0)));
	PG_RETURN_JSONB_P(row_json(row));
}

SQL_FUNCTION(wisp_tasks_for)
{
	static Statement find = {
		"SELECT id, state, phase, waiting_on, outcome, summary, recipe, handled_by, done_for,"
		"  created_at, ended_at "
		"FROM wisp.tasks WHERE id = ANY (ARRAY("
		"  SELECT task_id FROM wisp_private.task_record"
		"  WHERE partner = wisp.current_partner() AND kind = $1 AND record_id = $2)) "
		"ORDER BY id DESC"};
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const char *kind;
	Rows *rows;

	arguments_require(fcinfo, 2);
	kind = argument_keyword(fcinfo, 0);
	if (kind_get(kind) == NULL)
		report_not_found("kind", kind);
	rows = sql_run(&find, value_text(kind), value_text(argument_host_id(fcinfo, 1)));
	InitMaterializedSRF(fcinfo, 0);
	while (rows_next(rows))
		tuplestore_putvalues(result->setResult, result->setDesc, rows->datums, rows->nulls);
	return (Datum) 0;
}
