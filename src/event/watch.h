/*
 * Lets a session sleep until an event is published for a subject.
 */
#ifndef WISP_WATCH_H
#define WISP_WATCH_H

#include "common/hashfn.h"

#include "worker/shared.h"

/* Subjects share these, so a sleeper must look whether its own has changed. */
static inline int
watch_bucket(const char *subject)
{
	return (int) (hash_bytes((const unsigned char *) subject, (int) strlen(subject)) %
				  WATCH_BUCKETS);
}

#endif
