/*
 * The numbered event log.
 */
#ifndef WISP_LOG_H
#define WISP_LOG_H

extern void log_init(void);

#endif
