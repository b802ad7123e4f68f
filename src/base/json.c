/*
 * Reading and building jsonb.
 */
#include "base/wisp.h"

#include "common/string.h"
#include "utils/builtins.h"

#include "base/json.h"
#include "base/text.h"

JsonbValue *
json_root(Jsonb *json)
{
	JsonbValue *value = palloc(sizeof(JsonbValue));

	if (JB_ROOT_IS_SCALAR(json))
		JsonbExtractScalar(&json->root, value);
	else
		JsonbToJsonbValue(json, value);
	return value;
}

Jsonb *
json_parse(const char *text)
{
	return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
}

char *
json_print(Jsonb *json)
{
	return JsonbToCString(NULL, &json->root, (int) VARSIZE(json));
}

bool
json_is_null(const JsonbValue *value)
{
	return value == NULL || value->type == jbvNull;
}

bool
json_is_object(const JsonbValue *value)
{
	return value != NULL && value->type == jbvBinary &&
		   JsonContainerIsObject(value->val.binary.data);
}

bool
json_is_array(const JsonbValue *value)
{
	return value != NULL && value->type == jbvBinary &&
		   JsonContainerIsArray(value->val.binary.data);
}

JsonbValue *
json_member(const JsonbValue *object, const char *key)
{
	if (!json_is_object(object))
		return NULL;
	return getKeyJsonValueFromContainer(object->val.binary.data, key, (int) strlen(key), NULL);
}

int
json_count(const JsonbValue *container)
{
	return (int) JsonContainerSize(container->val.binary.data);
}

char *
json_text(const JsonbValue *value)
{
	if (value == NULL)
		return NULL;
	switch (value->type)
	{
		case jbvString:
			return pnstrdup(value->val.string.val, value->val.string.len);
		case jbvNumeric:
			return numeric_normalize(value->val.numeric);
		case jbvBool:
			return pstrdup(value->val.boolean ? "true" : "false");
		default:
			return NULL;
	}
}

List *
json_texts(const JsonbValue *value)
{
	List *texts = NIL;

	if (!json_is_array(value))
		return json_is_null(value) ? NIL : list_make1(json_text(value));
	foreach_element (element, value)
		texts = lappend(texts, json_text(element.value));
	return texts;
}

bool
json_integer(const JsonbValue *value, int32 *result)
{
	char *text = json_text(value);
	char *end;

	if (text == NULL)
		return false;
	errno = 0;
	*result = strtoint(text, &end, 10);
	return errno == 0 && end != text && *end == '\0';
}

/* About what it takes as JSON text, with a separator. */
static int64
printed_size(JsonbIteratorToken token, const JsonbValue *value)
{
	char *number;
	int64 size;

	if (token != WJB_KEY && token != WJB_VALUE && token != WJB_ELEM)
		return 1;
	if (value->type == jbvString)
		return value->val.string.len + 3;
	if (value->type != jbvNumeric)
		return 5;
	number = DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
	size = (int64) strlen(number) + 1;
	pfree(number);
	return size;
}

/* The stored size will not do: short numbers take several times their text, and 1e99999 far less.
 */
const char *
json_excess(Jsonb *json, int max_bytes)
{
	JsonbIterator *iterator = JsonbIteratorInit(&json->root);
	JsonbIteratorToken token;
	JsonbValue value;
	int64 size = 0;
	int depth = 0;

	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
	{
		if ((size += printed_size(token, &value)) > max_bytes)
			return psprintf("larger than %d KiB", max_bytes / 1024);
		if (token == WJB_END_ARRAY || token == WJB_END_OBJECT)
			depth--;
		else if ((token == WJB_BEGIN_ARRAY || token == WJB_BEGIN_OBJECT) &&
				 ++depth > MAX_JSON_DEPTH)
			return psprintf("nested more than %d deep", MAX_JSON_DEPTH);
	}
	return NULL;
}

void
json_check_limits(Jsonb *json, int max_bytes, const char *field)
{
	const char *excess = json_excess(json, max_bytes);

	if (excess != NULL)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" is %s", field, excess));
}

void
json_check_keys(const JsonbValue *object, const char *const *keys, const char *field)
{
	if (!json_is_object(object))
		report_invalid("\"%s\" must be an object", field);

	foreach_member (member, object)
	{
		StringInfoData known;
		int i = 0;

		while (keys[i] != NULL && strcmp(keys[i], member.key) != 0)
			i++;
		if (keys[i] != NULL)
			continue;

		initStringInfo(&known);
		for (i = 0; keys[i] != NULL; i++)
			appendStringInfo(&known, "%s\"%s\"", i > 0 ? ", " : "", keys[i]);
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" has the unknown field \"%s\"", field,
					   text_clip(member.key, MAX_ID_BYTES)),
				errhint("Its fields are %s.", known.data));
	}
}

JsonCursor
json_cursor(const JsonbValue *container)
{
	JsonCursor cursor = {.iterator = JsonbIteratorInit(container->val.binary.data), .index = -1};
	JsonbValue opening;

	JsonbIteratorNext(&cursor.iterator, &opening, true);
	return cursor;
}

bool
json_next(JsonCursor *cursor)
{
	JsonbValue *value = palloc(sizeof(JsonbValue));
	JsonbIteratorToken token = JsonbIteratorNext(&cursor->iterator, value, true);

	if (token == WJB_KEY)
	{
		cursor->key = json_text(value);
		token = JsonbIteratorNext(&cursor->iterator, value, true);
	}
	cursor->index++;
	cursor->value = value;
	return token == WJB_VALUE || token == WJB_ELEM;
}

static JsonbValue
string_value(const char *text)
{
	return (JsonbValue){.type = jbvString,
						.val.string = {.len = (int) strlen(text), .val = (char *) text}};
}

static void
add_key(JsonBuilder *builder, const char *key)
{
	if (key != NULL)
	{
		JsonbValue name = string_value(key);

		pushJsonbValue(&builder->state, WJB_KEY, &name);
	}
}

void
json_begin_object(JsonBuilder *builder, const char *key)
{
	add_key(builder, key);
	pushJsonbValue(&builder->state, WJB_BEGIN_OBJECT, NULL);
}

void
json_begin_array(JsonBuilder *builder, const char *key)
{
	add_key(builder, key);
	pushJsonbValue(&builder->state, WJB_BEGIN_ARRAY, NULL);
}

void
json_end(JsonBuilder *builder)
{
	bool is_object = builder->state->contVal.type == jbvObject;

	builder->root =
		pushJsonbValue(&builder->state, is_object ? WJB_END_OBJECT : WJB_END_ARRAY, NULL);
}

void
json_add(JsonBuilder *builder, const char *key, JsonbValue *value)
{
	if (builder->state == NULL)
	{
		builder->root = palloc(sizeof(JsonbValue));
		*builder->root = *value;
		return;
	}
	add_key(builder, key);
	pushJsonbValue(&builder->state, key != NULL ? WJB_VALUE : WJB_ELEM, value);
}

void
json_add_text(JsonBuilder *builder, const char *key, const char *text)
{
	JsonbValue value = text != NULL ? string_value(text) : (JsonbValue){.type = jbvNull};

	json_add(builder, key, &value);
}

void
json_add_bool(JsonBuilder *builder, const char *key, bool flag)
{
	json_add(builder, key, &(JsonbValue){.type = jbvBool, .val.boolean = flag});
}

/* Closes whatever is still open. */
Jsonb *
json_finish(JsonBuilder *builder)
{
	while (builder->state != NULL)
		json_end(builder);
	return JsonbValueToJsonb(builder->root);
}
