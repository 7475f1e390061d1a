/* JSON text: what is accepted is what Jansson alone reads there, and comes back without loss,
 * however it was saved. What is refused gets one printable line. */
#include "client/taskctl/json/json.h"

#include <stdio.h>

#include "client/taskctl/json/forms.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/random.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    ERROR_SIZE = 256
};

void fuzz_seeds(void)
{
    random_seed(2);
    for (int i = 0; i < 16; i++) {
        OWNED *value = random_value();
        AUTO(free) char *text = to_json(value);
        seed(text, strlen(text));
    }
    SEED_TEXT(
        "[-0, 1E+2, 9223372036854775808, 0.10000000000000001, 1e-999,\r\n\"\\ud83d\\ude00\"]");
    SEED_TEXT("{\"$record\":{\"schema\":\"s\",\"version\":1,\"fields\":[[\"a\\u0000\",2]]}}");
    SEED_TEXT("{\"\": {\"$float\": \"-inf\"}, \"b\": {\"$decimal\": \"-1.50e3\"}} // note");
}

static void check_number(json_t *json, const tp_value *value)
{
    AUTO(free) char *digits = NULL;
    int64_t integer;
    double number = 0;

    if (tp_value_as_integer(value, &integer) == TP_OK)
        number = (double)integer;
    else if (tp_value_as_decimal_text(value, &digits) == TP_OK)
        number = strtod(digits, NULL);
    else
        expect_ok(tp_value_as_float(value, &number));
    expect(number == json_number_value(json));
}

static void check_same(json_t *json, const tp_value *value);

static void check_same_members(json_t *json, const tp_value *value)
{
    const tp_value *member;
    const char *key;
    json_t *inner;
    size_t count;

    expect_ok(tp_value_count(value, &count));
    expect(count == json_array_size(json) + json_object_size(json));
    for (size_t i = 0; i < json_array_size(json); i++) {
        expect_ok(tp_value_item(value, i, &member));
        check_same(json_array_get(json, i), member);
    }
    json_object_foreach (json, key, inner) {
        expect_ok(tp_value_field_sized(value, key, *key ? strlen(key) : 1, &member));
        check_same(inner, member);
    }
}

/* Forms are left to the round trip. */
static void check_same(json_t *json, const tp_value *value)
{
    const char *text;
    size_t size;

    if (json_is_number(json)) {
        check_number(json, value);
    } else if (json_is_string(json)) {
        expect_ok(tp_value_as_string(value, &text, &size));
        expect(size == json_string_length(json) && !memcmp(text, json_string_value(json), size));
    } else if (json_is_boolean(json)) {
        expect(tp_value_kind(value) == (json_is_true(json) ? TP_KIND_TRUE : TP_KIND_FALSE));
    } else if (json_is_null(json)) {
        expect(tp_value_kind(value) == TP_KIND_NULL);
    } else if (!string_form_key(json) && !json_object_get(json, FORM_RECORD)) {
        check_same_members(json, value);
    }
}

static void check_with_jansson(const char *text, size_t size, const tp_value *value)
{
    json_error_t fault;
    json_auto_t *json = json_loadb(text, size,
                                   JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL |
                                       JSON_REJECT_DUPLICATES,
                                   &fault);

    if (json)
        check_same(json, value);
    else
        expect(json_error_code(&fault) == json_error_numeric_overflow);
}

static void check_as_an_editor_saves_it(const char *text, size_t size, const tp_value *value)
{
    AUTO(free) char *saved = NULL;
    OWNED *again = NULL;
    char error[ERROR_SIZE];
    int length = asprintf(&saved, BYTE_ORDER_MARK "%.*s\r\n", (int)size, text);

    expect(json_parse_line(saved, (size_t)length, 7, &again, error, sizeof error));
    expect(tp_value_equal(value, again));
}

static void check_error(const char *error)
{
    expect(*error && strncmp(error, "out of memory", strlen("out of memory")) != 0);
    for (const char *at = error; *at; at++)
        expect((unsigned char)*at >= ' ' && *at != 0x7f);
}

void fuzz_one(struct bytes input)
{
    OWNED *value = NULL;
    char error[ERROR_SIZE] = "";

    if (!json_parse_value((char *)input.data, input.size, &value, error, sizeof error)) {
        check_error(error);
        expect(!json_parse_line((char *)input.data, input.size, 7, &value, error, sizeof error));
        check_error(error);
        expect(!value && strncmp(error, "line 7", strlen("line 7")) == 0);
        return;
    }
    if (input.data[0] == (uint8_t)BYTE_ORDER_MARK[0])
        next_bytes(&input, strlen(BYTE_ORDER_MARK));
    expect_round_trip(value);
    expect_json_round_trip(value);
    check_with_jansson((char *)input.data, input.size, value);
    check_as_an_editor_saves_it((char *)input.data, input.size, value);
}
