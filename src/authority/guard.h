/*
 * What foreign code may touch.
 */
#ifndef WISP_GUARD_H
#define WISP_GUARD_H

typedef struct Guards Guards;

extern void guard_init(void);

/* The guarded and allowed tables, good until the transaction ends. */
extern const Guards *guards_get(void);
extern Oid guards_agent(const Guards *guards);

/* In a worker, frees the session-level advisory locks that foreign code has taken. */
extern void guard_release_session_locks(void);

#endif
