/*
 * Deletes what has been kept long enough.
 */
#ifndef WISP_RETENTION_H
#define WISP_RETENTION_H

#include "base/sql.h"

/*
 * The statement is given the time before which things go, the first id of that time, the most
 * rows to delete at once, and the time now.
 */
extern void retention_register(Statement *statement);

/* Runs each statement once. Returns whether there is more to delete. */
extern bool retention_run(void);

#endif
