/*
 * Agents: who handles a piece of work, and how far they may go.
 */
#ifndef WISP_AGENT_H
#define WISP_AGENT_H

extern void agent_init(void);

extern bool agent_exists(const char *name);

/* Why the agent can take no work, or NULL. */
extern const char *agent_absence(const char *name);

#endif
