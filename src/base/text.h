/*
 * Names and ids as people type them.
 */
#ifndef WISP_TEXT_H
#define WISP_TEXT_H

#include "common/hashfn.h"

/* A copy without outer white space, Unicode's included. */
extern char *text_trim(const char *text);

/*
 * The one spelling of a host id: trimmed, and in lower case if it is a uuid. Raises an error that
 * names the field when it is empty or too long.
 */
extern char *text_host_id(const char *id, const char *field);

/* The same, with NULL in place of the error. */
extern char *text_try_host_id(const char *id);

/* Trimmed and in lower case, for words of a fixed vocabulary. */
extern char *text_keyword(const char *word);

/* The keyword's place in a NULL-terminated list; otherwise an error that lists the choices. */
extern int text_choice(const char *word, const char *const *choices, const char *field);

/* A keyword that is fit to name a tool, kind, recipe, plan or agent. */
extern char *text_identifier(const char *name, const char *field);

/* A copy cut to at most this many bytes, between characters. */
extern char *text_clip(const char *text, int max_bytes);

extern bool text_is_uuid(const char *text);

/* A copy in the current memory context, or NULL for NULL. */
static inline char *
text_copy(const char *text)
{
	return text != NULL ? pstrdup(text) : NULL;
}

static inline uint32
text_hash(const char *text)
{
	return hash_bytes((const unsigned char *) text, (int) strlen(text));
}

/* Equality where NULL equals only NULL. */
static inline bool
text_same(const char *a, const char *b)
{
	return a == b || (a != NULL && b != NULL && strcmp(a, b) == 0);
}

#endif
