/*
 * The one clock that rules and stored times read, and spans of time on it.
 */
#ifndef WISP_CLOCK_H
#define WISP_CLOCK_H

#include "utils/timestamp.h"

/* Microseconds. A time of 0 stands for none. */
typedef int64 Span;

#define MILLISECONDS(n) ((Span) (n) *1000)
#define SECONDS(n) ((Span) ((n) *USECS_PER_SEC))
#define MINUTES(n) ((Span) (n) *USECS_PER_MINUTE)
#define HOURS(n) ((Span) (n) *USECS_PER_HOUR)
#define DAYS(n) ((Span) (n) *USECS_PER_DAY)

extern TimestampTz clock_now(void);

/* In UTC, whatever the session's settings. */
extern char *clock_print(TimestampTz time);

/* A month counts as 30 days. */
extern double interval_microseconds(const Interval *interval);

/* These refuse, naming the field, a span that is not between a millisecond and ten years. */
extern Span span_from_interval(const Interval *interval, const char *field);
extern Span span_parse(const char *text, const char *field);

#endif
