/* Documents: two readers agree on which are valid, and a valid one is the only one of its value. */
#include "proto/value/format.h"
#include "tests/fuzz/rules.h"
#include "tests/unit/random.h"

static void seed_deepest(void)
{
    AUTO(tp_builder_free) tp_builder *builder = new_builder();

    for (int depth = 0; depth < TP_MAX_DEPTH; depth++)
        tp_builder_begin_array(builder);
    for (int depth = 0; depth < TP_MAX_DEPTH; depth++)
        tp_builder_end(builder);
    OWNED *value = finished(builder);
    seed_value(value);
}

void fuzz_seeds(void)
{
    random_seed(1);
    for (int i = 0; i < 24; i++) {
        OWNED *value = random_value();
        seed_value(value);
    }
    seed_deepest();
}

static void check_decimal(const tp_value *decimal)
{
    AUTO(free) char *text = NULL;
    OWNED *read_back = NULL;

    expect_ok(tp_value_as_decimal_text(decimal, &text));
    expect_ok(tp_value_new_decimal_text(text, TP_TERMINATED, &read_back));
    expect(tp_value_equal(decimal, read_back));
}

/* The reader of all the items at once says what the reader of each does. */
static void check_integers(const tp_value *array, size_t count)
{
    AUTO(free) int64_t *numbers = calloc(count + 1, sizeof *numbers);
    bool took_all = tp_value_as_integers(array, numbers, count) == TP_OK;
    bool took_each = true;

    for (size_t i = 0; i < count; i++) {
        const tp_value *item;
        int64_t number = 0;
        expect_ok(tp_value_item(array, i, &item));
        took_each &= tp_value_as_integer(item, &number) == TP_OK;
        expect(!took_all || numbers[i] == number);
    }
    expect(took_all == took_each);
}

static void check_member(const tp_value *value)
{
    BYTES document = encoded(value);
    const tp_value *member;
    const char *name;
    size_t size;
    size_t count = 0;

    expect(obeys_the_rules(document));
    for (; tp_value_item(value, count, &member) == TP_OK ||
           tp_value_field_at(value, count, &name, &size, &member) == TP_OK;
         count++)
        check_member(member);
    if (tp_value_kind(value) == TP_KIND_ARRAY)
        check_integers(value, count);
    if (tp_value_kind(value) == TP_KIND_DECIMAL)
        check_decimal(value);
}

static void check_document(struct bytes document)
{
    OWNED *value = NULL;
    OWNED *in_place = NULL;
    tp_status status = tp_value_decode(document.data, document.size, &value);

    expect((status == TP_OK) == obeys_the_rules(document));
    expect(tp_value_decode_in_place(document.data, document.size, &in_place) == status);
    if (status != TP_OK) {
        expect(!value && !in_place && strstr(tp_last_error(), "(rule "));
        return;
    }
    BYTES again = encoded(in_place);
    expect(bytes_equal(again, document) && tp_value_equal(value, in_place));
    expect_round_trip(value);
    expect_json_round_trip(value);
    check_member(in_place);
}

void fuzz_one(struct bytes input)
{
    check_document(input);
    if (input.size < VALUE_PAYLOAD_OFFSET)
        return;
    /* Again with the two outer lengths mended, which a change of size would else never get past. */
    store_u64(input.data + 8, input.size);
    store_u64(input.data + VALUE_PAYLOAD_OFFSET - 8, input.size - VALUE_PAYLOAD_OFFSET);
    check_document(input);
}
