/*
 * Inserts and updates that skip the executor, for the few tables that every step writes.
 *
 * Such tables have no defaults, triggers, checks or foreign keys: only indexes are maintained.
 */
#ifndef WISP_WRITER_H
#define WISP_WRITER_H

#include "storage/itemptr.h"

#include "base/value.h"

#define MAX_SHAPE_COLUMNS 40

/* A table of wisp_private and the columns, in order, that its writer is given. */
typedef struct RowShape
{
	const char *table;
	const char *columns; /* as a SELECT lists them */
	Oid resolved_for;
	int positions[MAX_SHAPE_COLUMNS];
} RowShape;

typedef struct Writer Writer;

extern Writer *writer_open(RowShape *shape);
extern void writer_close(Writer *writer);

/* Returns where the row is. */
extern ItemPointerData writer_insert_values(Writer *writer, const Value *values, int count);

/*
 * Sets the shape's first columns in the row version at this location, and moves the location on.
 * Raises a serialization failure if somebody has changed the row since it was read. The caller
 * holds the row's lock, or a snapshot from before that read, so the location is not reused.
 */
extern void writer_update_values(Writer *writer, ItemPointer location, const Value *values,
								 int count);

#define writer_insert(writer, ...) writer_insert_values(writer, VALUE_LIST(__VA_ARGS__))

#endif
