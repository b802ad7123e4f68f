/*
 * The extension's roles.
 */
#ifndef WISP_ROLES_H
#define WISP_ROLES_H

/* The role that tools run as. Raises an error if it is privileged. */
extern Oid roles_agent(void);

#endif
