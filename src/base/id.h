/*
 * Our ids, which are time-ordered uuids, and digests.
 */
#ifndef WISP_ID_H
#define WISP_ID_H

#include "datatype/timestamp.h"
#include "utils/uuid.h"

/* All zeros stands for none. */
typedef pg_uuid_t Id;

#define NO_ID ((Id){{0}})

/* Later ids of one backend sort later. */
extern Id id_new(void);

/* Sorts before every id that is made from this time on. */
extern Id id_at(TimestampTz time);

/* NULL for none. */
extern char *id_print(Id id);

extern Datum id_datum(Id id);

static inline bool
id_equal(Id a, Id b)
{
	return memcmp(a.data, b.data, UUID_LEN) == 0;
}

static inline bool
id_is_set(Id id)
{
	return !id_equal(id, NO_ID);
}

/* SHA-256, in hex, of these parts and their boundaries. A part may be NULL. */
extern char *digest_of_parts(const char *const *parts, int count);

#define digest_of(...)                                                                             \
	digest_of_parts((const char *const[]){__VA_ARGS__},                                            \
					sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

#endif
