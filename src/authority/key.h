/*
 * Host ids, which we hold as text, in the types of the application's key columns.
 */
#ifndef WISP_KEY_H
#define WISP_KEY_H

#include "base/value.h"

/* The type in which a column of this type is compared; invalid if it cannot hold a key. */
extern Oid key_type(Oid column_type);

/* Whether keys of these two types can be compared. */
extern bool key_types_match(Oid a, Oid b);

/*
 * NULL unless the id is exactly how a value of the type prints. "042" and "42" may be different
 * organizations, and only the second is the number.
 */
extern Value key_value(const char *id, Oid type);

#endif
