/*
 * Keeps workers out of the way of DDL, and notices the commands that they must know of.
 */
#ifndef WISP_DDL_H
#define WISP_DDL_H

extern void ddl_init(void);

/* Called just before the extension is dropped, as the extension's owner. */
extern void ddl_on_drop_extension(void (*function)(void));

#endif
