/*
 * Whether this database may act, or is a copy of one that might still be acting.
 */
#ifndef WISP_INSTALLATION_H
#define WISP_INSTALLATION_H

typedef enum InstallationState
{
	INSTALLATION_EMPTY, /* no partner yet, or a restore under way */
	INSTALLATION_HELD,
	INSTALLATION_PROMOTED, /* until the lead has taken over */
	INSTALLATION_ACTIVE,
} InstallationState;

extern void installation_init(void);

/* Whether the extension is here, in the library's version. */
extern bool installation_is_usable(void);

extern InstallationState installation_state(void);

/* Remembers this database as the original, unless one is remembered. */
extern void installation_claim(void);

/* Makes this database the one that acts. */
extern void installation_take_over(void);

/* Called on taking over from a server that may have done more than we know of. */
extern void installation_on_take_over(void (*function)(void));

#endif
