/*
 * Names and ids as people type them.
 */
#include "base/wisp.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/formatting.h"

#include "base/text.h"

#define MAX_NAME_BYTES 64

static bool
is_blank(const char *character)
{
	pg_wchar code = utf8_to_unicode((const unsigned char *) character);

	return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85 || code == 0xA0 ||
		   (code >= 0x2000 && code <= 0x200B) || code == 0x2028 || code == 0x2029 ||
		   code == 0x202F || code == 0x205F || code == 0x3000 || code == 0xFEFF;
}

char *
text_trim(const char *text)
{
	const char *start = NULL;
	const char *end = text;

	for (const char *at = text, *next; *at != '\0'; at = next)
	{
		next = at + pg_utf_mblen((const unsigned char *) at);
		if (is_blank(at))
			continue;
		if (start == NULL)
			start = at;
		end = next;
	}
	return start == NULL ? pstrdup("") : pnstrdup(start, end - start);
}

bool
text_is_uuid(const char *text)
{
	static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	for (int i = 0; shape[i] != '\0'; i++)
		if (shape[i] == '-' ? text[i] != '-' : !isxdigit((unsigned char) text[i]))
			return false;
	return text[sizeof(shape) - 1] == '\0';
}

char *
text_try_host_id(const char *id)
{
	char *clean = text_trim(id);

	if (clean[0] == '\0' || strlen(clean) > MAX_ID_BYTES)
		return NULL;
	return text_is_uuid(clean) ? asc_tolower(clean, strlen(clean)) : clean;
}

char *
text_host_id(const char *id, const char *field)
{
	char *clean = text_try_host_id(id);

	if (clean != NULL)
		return clean;
	if (text_trim(id)[0] == '\0')
		report_invalid("\"%s\" cannot be empty", field);
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("\"%s\" is longer than %d bytes", field, MAX_ID_BYTES));
}

char *
text_keyword(const char *word)
{
	char *clean = text_trim(word);

	for (char *at = clean; *at != '\0'; at++)
		*at = (char) pg_ascii_tolower(*at);
	return clean;
}

int
text_choice(const char *word, const char *const *choices, const char *field)
{
	char *keyword = text_keyword(word);
	StringInfoData list;

	for (int i = 0; choices[i] != NULL; i++)
		if (strcmp(keyword, choices[i]) == 0)
			return i;

	initStringInfo(&list);
	for (int i = 0; choices[i] != NULL; i++)
		appendStringInfo(&list, "%s\"%s\"", i > 0 ? ", " : "", choices[i]);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" cannot be \"%s\"", field, text_clip(word, MAX_NAME_BYTES)),
			errhint("Use one of %s.", list.data));
}

char *
text_identifier(const char *name, const char *field)
{
	char *clean = text_keyword(name);
	size_t length = strlen(clean);

	if (length == 0 || length > MAX_NAME_BYTES ||
		strspn(clean, "abcdefghijklmnopqrstuvwxyz0123456789_-") != length)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" cannot be \"%s\"", field, text_clip(name, MAX_NAME_BYTES)),
				errhint("Use 1 to %d letters, digits, underscores and hyphens.", MAX_NAME_BYTES));
	return clean;
}

char *
text_clip(const char *text, int max_bytes)
{
	return pnstrdup(text, pg_mbcliplen(text, (int) strnlen(text, max_bytes + 4), max_bytes));
}
