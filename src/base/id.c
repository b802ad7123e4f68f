/*
 * Our ids, which are version 7 uuids, and digests.
 */
#include "base/wisp.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/id.h"

#define UNIX_EPOCH_OFFSET ((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY)
#define FRACTION_BITS 12

/* Milliseconds since 1970, then the fraction that the uuid has room for. */
static uint64
ticks_at(TimestampTz time)
{
	uint64 microseconds = Max(time + UNIX_EPOCH_OFFSET, 0);

	return ((microseconds / 1000) << FRACTION_BITS) |
		   (((microseconds % 1000) << FRACTION_BITS) / 1000);
}

static Id
id_from(uint64 ticks, uint64 noise)
{
	uint64 halves[2] = {
		pg_hton64(((ticks >> FRACTION_BITS) << 16) | 0x7000 | (ticks & ((1 << FRACTION_BITS) - 1))),
		pg_hton64((noise >> 2) | (UINT64CONST(1) << 63)),
	};
	Id id;

	memcpy(id.data, halves, UUID_LEN);
	return id;
}

/* The generator costs about as much for one word as for many. */
static uint64
random_word(void)
{
	static uint64 words[64];
	static int left;

	if (left == 0)
	{
		if (!pg_strong_random(words, sizeof(words)))
			ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
					errmsg("could not generate random values"));
		left = lengthof(words);
	}
	return words[--left];
}

Id
id_new(void)
{
	static uint64 last;
	uint64 ticks = ticks_at(GetCurrentTimestamp());

	last = Max(ticks, last + 1);
	return id_from(last, random_word());
}

Id
id_at(TimestampTz time)
{
	return id_from(ticks_at(time), 0);
}

char *
id_print(Id id)
{
	return id_is_set(id) ? DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(&id)))
						 : NULL;
}

Datum
id_datum(Id id)
{
	Id *copy = palloc(sizeof(Id));

	*copy = id;
	return UUIDPGetDatum(copy);
}

char *
digest_of_parts(const char *const *parts, int count)
{
	StringInfoData input;
	bytea *hash;
	char *hex;

	initStringInfo(&input);
	for (int i = 0; i < count; i++)
	{
		if (parts[i] == NULL)
			appendStringInfoChar(&input, '-');
		else
			appendStringInfo(&input, "%zu:%s", strlen(parts[i]), parts[i]);
	}
	hash = DatumGetByteaP(DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(input.data)));
	hex = palloc0(VARSIZE(hash) * 2);
	hex_encode(VARDATA(hash), VARSIZE(hash) - VARHDRSZ, hex);
	return hex;
}
