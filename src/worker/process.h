/*
 * The life of a worker process in one database.
 */
#ifndef WISP_PROCESS_H
#define WISP_PROCESS_H

#include "base/clock.h"
#include "worker/shared.h"

/* NULL outside a worker. */
extern Database *my_database;
extern Worker *my_worker;

#define MY_PLACE ((int) (my_worker - my_database->workers))

/* Takes the assigned slot and connects. Does not return if there is nothing to serve. */
extern void process_start(void);

/* Ends this database's workers if the extension is gone, in another version, or held. */
extern void process_check_installation(void);

/*
 * Runs the function in a transaction of its own, under one snapshot that stays active throughout.
 * Returns 0, or the SQLSTATE of the error that rolled it back, which is logged unless it only
 * means that somebody else got there first.
 */
extern int process_transact(const char *activity, void (*function)(void *), void *argument);

extern bool is_contention(int sqlstate);

/* Handles signals, and ends a helper whose slot is needed. Returns whether the settings were read
 * again. */
extern bool process_check_signals(void);

/* Sleeps until woken, or for at most this long. */
extern void process_sleep(Span longest);

#endif
