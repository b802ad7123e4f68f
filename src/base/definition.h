/*
 * Named configuration, some of which ships with the extension.
 *
 * Such a table's key is (name, shipped). An administrator's row takes the place of a shipped one
 * of the same name, and only the administrator's rows are dumped.
 */
#ifndef WISP_DEFINITION_H
#define WISP_DEFINITION_H

/* Lets one transaction at a time replace rows of this table. */
extern void definition_lock(const char *table);

/* Deletes the administrator's row, and returns whether there was one. */
extern bool definition_drop(const char *table, const char *name);

#endif
