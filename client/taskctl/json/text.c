/* JSON text in and out, and what is said of text that does not parse. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/taskctl/json/forms.h"
#include "client/taskctl/json/numbers.h"
#include "client/taskctl/json/to_value.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WIDE_ENCODING "the text is UTF-16 or UTF-32; save it as UTF-8"

/* Text with more is no value, however its members are spelt; Jansson would hold it all first. */
enum {
    MAX_COMMAS = 5 * (TP_MAX_MEMBERS + 1),
};

struct copy {
    char *bytes;
    size_t size;
    size_t capacity;
};

/* A stream from open_memstream would drop bytes, and not say so. */
static ssize_t add_to_copy(void *cookie, const char *bytes, size_t size)
{
    struct copy *copy = cookie;

    if (size > copy->capacity - copy->size) {
        char *grown = realloc(copy->bytes, 2 * copy->size + size);
        if (!grown)
            return 0;
        *copy = (struct copy){grown, copy->size, 2 * copy->size + size};
    }
    memcpy(copy->bytes + copy->size, bytes, size);
    copy->size += size;
    return (ssize_t)size;
}

static json_t *load_filtered(const char *text, size_t size, text_filter *filter,
                             json_error_t *fault)
{
    struct copy copy = {0};
    FILE *out = fopencookie(&copy, "w", (cookie_io_functions_t){.write = add_to_copy});
    json_t *json = NULL;

    *fault = (json_error_t){.text = "out of memory"};
    if (!out)
        return NULL;
    filter(text, size, out);
    bool whole = !ferror(out);
    if (fclose(out) == 0 && whole)
        json = json_loadb(copy.bytes ?: "", copy.size,
                          JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, fault);
    free(copy.bytes);
    return json;
}

static bool ends_with(const char *text, size_t size, const char *suffix)
{
    return size >= strlen(suffix) && text_is(text + size - strlen(suffix), strlen(suffix), suffix);
}

static size_t trimmed_size(const char *text, size_t size)
{
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    return size;
}

static bool ends_in_string(const char *read, size_t size)
{
    bool inside = false;

    for (size_t at = 0; at < size; at += read[at] == '\\' ? 2 : 1)
        inside ^= read[at] == '"';
    return inside;
}

/* `read` ends with the token that the parser could not take. */
static const char *name_bad_token(const char *read, size_t size)
{
    static const struct {
        const char *token;
        const char *cause;
    } habits[] = {
        {"/", "JSON has no comments"},
        {"#", "JSON has no comments"},
        {"'", "strings take double quotes, not single ones"},
        {"\u201c", "strings take straight quotes, not curly ones"},
        {"\u201d", "strings take straight quotes, not curly ones"},
        {"\u00a0", "a no-break space is not white space in JSON"},
        {"`", "a Markdown code fence or backquote is not JSON"},
        {"NaN", "NaN is written {\"" FORM_FLOAT "\": \"nan\"}"},
        {"Infinity", "infinity is written {\"" FORM_FLOAT "\": \"inf\"}"},
    };

    for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
        if (ends_with(read, size, habits[i].token))
            return habits[i].cause;
    if ((ends_with(read, size, "]") || ends_with(read, size, "}")) &&
        ends_with(read, trimmed_size(read, size - 1), ","))
        return "JSON allows no trailing comma before a closing bracket";
    return NULL;
}

/* Jansson says what it expected; this says what people have usually done. NULL if unknown. */
static const char *name_cause(const char *text, const json_error_t *fault)
{
    const char *habit = name_bad_token(text, (size_t)fault->position);

    switch (json_error_code(fault)) {
    case json_error_invalid_syntax:
        return ends_in_string(text, (size_t)fault->position) ? NULL : habit;
    case json_error_end_of_input_expected:
        return habit ? habit : "more follows the value; several values go in an array";
    case json_error_invalid_utf8:
        return "the text is not UTF-8";
    case json_error_stack_overflow:
        return "the value's depth would pass the limit of 64";
    case json_error_null_byte_in_key:
        return "a name that holds a NUL goes in the \"fields\" of \"" FORM_RECORD "\"";
    default:
        return NULL;
    }
}

/* The same, for the habits that break the rule of one value a line. */
static const char *name_cause_in_line(const char *text, size_t size, const json_error_t *fault)
{
    switch (json_error_code(fault)) {
    case json_error_end_of_input_expected:
        if (name_bad_token(text, (size_t)fault->position))
            break;
        if (memchr(text, '\r', size))
            return "the lines end with CR alone; convert them with tr '\\r' '\\n'";
        return "more follows the value; a line holds one value, with no comma after it";
    case json_error_premature_end_of_input:
        return "the line ends before its value does; jq -c puts each value on one line";
    default:
        break;
    }
    return name_cause(text, fault);
}

/* Here and below, `line` is the number of a text that is one line of many, and else 0. */
static void explain_syntax(const char *text, size_t size, uint64_t line, FILE *errors)
{
    json_error_t fault;
    json_auto_t *json = load_filtered(text, size, blank_wide_numbers, &fault);

    if (json || fault.line < 1) {
        (void)fputs("out of memory", errors);
        return;
    }

    const char *cause = line ? name_cause_in_line(text, size, &fault) : name_cause(text, &fault);
    (void)fprintf(errors, "line %" PRIu64 ", column %d: %s", line ? line : (uint64_t)fault.line,
                  fault.column > 0 ? fault.column : 1, cause ? cause : fault.text);
}

/* What rules the text out before it is parsed, or NULL. */
static const char *screen(const char *text, size_t size, uint64_t line)
{
    if (size >= 2 &&
        (text_is(text, 2, "\xff\xfe") || text_is(text, 2, "\xfe\xff") || memchr(text, '\0', 2)))
        return line ? WIDE_ENCODING : "line 1, column 1: " WIDE_ENCODING;
    if (size > JSON_MAX_TEXT_SIZE)
        return "the text is longer than the limit of 134217728 bytes";
    if (trimmed_size(text, size) == 0)
        return "the text is empty; a JSON value is due";
    if (memchr(text, '\0', size)) /* Jansson overlooks one that follows a number */
        return "the text holds a NUL byte; in a string, write \\u0000";
    if (count_commas(text, size) > MAX_COMMAS)
        return "the value's members would pass the limit of 1048576";
    return NULL;
}

static bool parse(const char *text, size_t size, uint64_t line, tp_value **value, FILE *errors)
{
    const char *refusal = screen(text, size, line);
    json_error_t fault;
    json_auto_t *json = refusal ? NULL : load_filtered(text, size, wrap_wide_numbers, &fault);

    if (!refusal && !json) {
        explain_syntax(text, size, line, errors);
        return false;
    }
    if (line)
        (void)fprintf(errors, "line %" PRIu64 ": ", line);
    if (refusal)
        (void)fputs(refusal, errors);
    return json && json_to_value(json, value, errors);
}

/* A message quotes the input, which must not reach a terminal as control characters. */
static void mask_controls(char *message)
{
    for (unsigned char *at = (unsigned char *)message; *at; at++)
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            at[0] = at[1] = '?';
        else if (*at < ' ' || *at == 0x7f)
            *at = '?';
}

bool json_parse_line(const char *text, size_t size, uint64_t number, tp_value **value, char *error,
                     size_t error_size)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    FILE *errors = fmemopen(error, error_size, "w");

    if (!errors) {
        (void)snprintf(error, error_size, "out of memory");
        return false;
    }
    if (size < mark || !text_is(text, mark, BYTE_ORDER_MARK))
        mark = 0;

    bool parsed = parse(text + mark, size - mark, number, value, errors);
    (void)fclose(errors);
    if (!parsed)
        mask_controls(error);
    return parsed;
}

bool json_parse_value(const char *text, size_t size, tp_value **value, char *error,
                      size_t error_size)
{
    return json_parse_line(text, size, 0, value, error, error_size);
}

static int print_line(const json_t *json, size_t flags, FILE *stream)
{
    char *text = json_dumps(json, flags | JSON_COMPACT | JSON_ENCODE_ANY);

    if (!text)
        return -1;
    tidy_numbers(text, strlen(text), stream);
    free(text);
    return fputc('\n', stream) == EOF || ferror(stream) ? -1 : 0;
}

int json_print_line(const json_t *json, FILE *stream)
{
    return print_line(json, 0, stream);
}

int json_print_ascii_line(const json_t *json, FILE *stream)
{
    return print_line(json, JSON_ENSURE_ASCII, stream);
}
