/* References: the reader of the 92 bytes agrees with the general decoder, and accepts only what
 * our writer would have written. */
#include "proto/object/reference.h"

#include <taskpool/buffer.h>
#include <taskpool/sync.h>

#include "tests/fuzz/fuzz.h"

static const int64_t providers[] = {PROVIDER_ENDPOINT, TP_PROVIDER_BUFFER,     TP_PROVIDER_CHANNEL,
                                    TP_PROVIDER_MUTEX, TP_PROVIDER_WAIT_GROUP, TP_PROVIDER_ATOMIC};

void fuzz_seeds(void)
{
    OWNED *foreign = decoded_hex(REFERENCE_HEX);

    seed_value(foreign);
    for (uint32_t i = 0; i < ARRAY_SIZE(providers); i++) {
        OWNED *value = NULL;
        expect_ok(reference_new_value(&(struct reference){providers[i], 1 + i % 3, {7}}, &value));
        seed_value(value);
    }
}

static bool is_ours(const tp_reference_parts *parts, int64_t wanted)
{
    bool is_known = false;

    for (size_t i = 0; i < ARRAY_SIZE(providers); i++)
        is_known |= parts->provider == providers[i];
    return is_known && (wanted == 0 || parts->provider == wanted) && parts->version == 1 &&
           parts->rights >= 1 && parts->rights <= 3 && parts->scope == 1 &&
           parts->identity_size == IDENTITY_SIZE;
}

static void check_written_again(const struct reference *reference, const tp_value *original)
{
    OWNED *written = NULL;

    expect_ok(reference_new_value(reference, &written));
    expect(tp_value_equal(written, original));
}

static void check(struct bytes input, const tp_value *decoded, int64_t wanted)
{
    struct reference from_document;
    struct reference from_value;
    tp_reference_parts parts;
    bool is_valid =
        decoded && tp_value_as_reference(decoded, &parts) == TP_OK && is_ours(&parts, wanted);
    tp_status status = reference_from_document(input.data, input.size, wanted, &from_document);

    expect(is_valid ? status == TP_OK
                    : status == TP_INVALID_ARGUMENT && strstr(tp_last_error(), "reference has"));
    expect(!decoded || reference_from_value(decoded, wanted, &from_value) == status);
    if (is_valid) {
        check_written_again(&from_document, decoded);
        check_written_again(&from_value, decoded);
    }
}

void fuzz_one(struct bytes input)
{
    OWNED *decoded = NULL;

    (void)tp_value_decode(input.data, input.size, &decoded);
    check(input, decoded, 0);
    for (size_t i = 0; i < ARRAY_SIZE(providers); i++)
        check(input, decoded, providers[i]);
}
