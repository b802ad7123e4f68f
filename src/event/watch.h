/*
 * Lets a session sleep until an event is published for a subject.
 */
#ifndef WISP_WATCH_H
#define WISP_WATCH_H

#include "base/text.h"
#include "worker/shared.h"

/* Subjects share these, so a sleeper must look whether its own has changed. */
static inline int
watch_bucket(const char *subject)
{
	return (int) (text_hash(subject) % WATCH_BUCKETS);
}

#endif
