/*
 * What it takes to start the service recovery recipe.
 */
#ifndef WISP_SERVICE_RECOVERY_H
#define WISP_SERVICE_RECOVERY_H

extern void service_recovery_init(void);

#endif
