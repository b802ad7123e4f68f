/*
 * The one clock that rules and stored times read, and spans of time on it.
 */
#include "base/wisp.h"

#include "utils/builtins.h"
#include "utils/json.h"

#include "base/clock.h"
#include "base/settings.h"
#include "base/text.h"

#define LONGEST_SPAN DAYS(3653)

TimestampTz
clock_now(void)
{
	return GetCurrentTimestamp() + SECONDS(settings.clock_offset);
}

SQL_FUNCTION(wisp_now)
{
	PG_RETURN_TIMESTAMPTZ(clock_now());
}

char *
clock_print(TimestampTz time)
{
	const int utc = 0;

	return JsonEncodeDateTime(NULL, TimestampTzGetDatum(time), TIMESTAMPTZOID, &utc);
}

double
interval_microseconds(const Interval *interval)
{
	double days = (double) interval->month * DAYS_PER_MONTH + interval->day;

	return days * USECS_PER_DAY + (double) interval->time;
}

Span
span_from_interval(const Interval *interval, const char *field)
{
	double span = interval_microseconds(interval);

	if (span < MILLISECONDS(1) || span > LONGEST_SPAN)
		report_invalid("\"%s\" must be between 1 millisecond and 10 years", field);
	return (Span) span;
}

Span
span_parse(const char *text, const char *field)
{
	MemoryContext caller = CurrentMemoryContext;
	Datum interval;

	PG_TRY();
	{
		interval = DirectFunctionCall3(interval_in, CStringGetDatum(text),
									   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		FlushErrorState();
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" is not a length of time: \"%s\"", field, text_clip(text, MAX_ID_BYTES)),
			errhint("Write it as an interval, such as \"30 s\" or \"5 min\"."));
	}
	PG_END_TRY();
	return span_from_interval(DatumGetIntervalP(interval), field);
}
