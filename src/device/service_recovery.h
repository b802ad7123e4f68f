/*
 * The service recovery recipe's own switch.
 */
#ifndef WISP_SERVICE_RECOVERY_H
#define WISP_SERVICE_RECOVERY_H

extern void service_recovery_init(void);

#endif
