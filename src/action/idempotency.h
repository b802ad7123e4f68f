/*
 * Idempotency keys, which let a caller repeat a request safely. A key is deleted with its subject.
 */
#ifndef WISP_IDEMPOTENCY_H
#define WISP_IDEMPOTENCY_H

#include "authority/authority.h"

/*
 * Ties the person's key to a new id and returns that, or returns the id that it is already tied
 * to. Raises an error if that was for another request. The scope is the function's name.
 */
extern Id idempotency_claim(Mandate mandate, const char *scope, const char *key, const char *name,
							Jsonb *arguments, Id fresh);

#endif
