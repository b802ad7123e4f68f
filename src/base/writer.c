/*
 * Inserts and updates that skip the executor, whose start-up costs more than writing the row.
 */
#include "base/wisp.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "base/compat.h"
#include "base/sql.h"
#include "base/writer.h"

struct Writer
{
	RowShape *shape;
	Relation relation;
	EState *estate;
	ResultRelInfo *target;
	TupleTableSlot *row;
	TupleTableSlot *old_row;
};

static void
resolve_columns(RowShape *shape, Relation relation)
{
	List *names;

	if (!SplitIdentifierString(pstrdup(shape->columns), ',', &names) ||
		list_length(names) > MAX_SHAPE_COLUMNS)
		elog(ERROR, "bad list of columns for table \"%s\"", shape->table);
	for (int i = 0; i < list_length(names); i++)
	{
		shape->positions[i] = attnameAttNum(relation, list_nth(names, i), false) - 1;
		if (shape->positions[i] < 0)
			elog(ERROR, "table \"%s\" has no column \"%s\"", shape->table,
				 (char *) list_nth(names, i));
	}
	shape->resolved_for = RelationGetRelid(relation);
}

Writer *
writer_open(RowShape *shape)
{
	Writer *writer = palloc0(sizeof(Writer));

	PreventCommandIfReadOnly("a function that stores work");
	writer->shape = shape;
	writer->relation = table_open(sql_private_relation(shape->table), RowExclusiveLock);
	if (shape->resolved_for != RelationGetRelid(writer->relation))
		resolve_columns(shape, writer->relation);

	writer->estate = CreateExecutorState();
	writer->target = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->target, writer->relation, 0, NULL, 0);
	ExecOpenIndices(writer->target, false);
	writer->row = MakeSingleTupleTableSlot(RelationGetDescr(writer->relation), &TTSOpsVirtual);
	return writer;
}

void
writer_close(Writer *writer)
{
	ExecDropSingleTupleTableSlot(writer->row);
	if (writer->old_row != NULL)
		ExecDropSingleTupleTableSlot(writer->old_row);
	ExecCloseIndices(writer->target);
	FreeExecutorState(writer->estate);
	table_close(writer->relation, NoLock);
	CommandCounterIncrement();
}

static void
fill_row(Writer *writer, const Value *values, int count)
{
	for (int i = 0; i < count; i++)
	{
		int position = writer->shape->positions[i];
		Form_pg_attribute column = TupleDescAttr(writer->row->tts_tupleDescriptor, position);

		/* Our own types travel as bytea. */
		if (column->atttypid != values[i].type &&
			!(values[i].type == BYTEAOID && column->attlen == -1))
			elog(ERROR, "wrong type for column \"%s\"", NameStr(column->attname));
		if (column->attnotnull && values[i].is_null)
			elog(ERROR, "no value for column \"%s\"", NameStr(column->attname));
		writer->row->tts_values[position] = values[i].datum;
		writer->row->tts_isnull[position] = values[i].is_null;
	}
	ExecStoreVirtualTuple(writer->row);
}

ItemPointerData
writer_insert_values(Writer *writer, const Value *values, int count)
{
	TupleTableSlot *row = ExecClearTuple(writer->row);

	memset(row->tts_isnull, true, row->tts_tupleDescriptor->natts);
	fill_row(writer, values, count);
	simple_table_tuple_insert(writer->relation, row);
	insert_index_entries(writer->target, row, writer->estate, false, TU_All);
	ResetPerTupleExprContext(writer->estate);
	return row->tts_tid;
}

void
writer_update_values(Writer *writer, ItemPointer location, const Value *values, int count)
{
	TupleTableSlot *row = ExecClearTuple(writer->row);
	int width = row->tts_tupleDescriptor->natts;
	TU_UpdateIndexes needs_index_entries;
	TM_FailureData failure;
	LockTupleMode lock_mode;

	if (writer->old_row == NULL)
		writer->old_row = table_slot_create(writer->relation, NULL);
	if (!table_tuple_fetch_row_version(writer->relation, location, SnapshotAny, writer->old_row))
		elog(ERROR, "a row of \"%s\" vanished", writer->shape->table);
	slot_getallattrs(writer->old_row);
	memcpy(row->tts_values, writer->old_row->tts_values, sizeof(Datum) * width);
	memcpy(row->tts_isnull, writer->old_row->tts_isnull, sizeof(bool) * width);
	fill_row(writer, values, count);

	if (table_tuple_update(writer->relation, location, row, GetCurrentCommandId(true), SnapshotAny,
						   InvalidSnapshot, true, &failure, &lock_mode,
						   &needs_index_entries) != TM_Ok)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not change a %s that was changed at the same time",
					   writer->shape->table));
	if (needs_index_entries)
		insert_index_entries(writer->target, row, writer->estate, true, needs_index_entries);
	ResetPerTupleExprContext(writer->estate);
	*location = row->tts_tid;
}
