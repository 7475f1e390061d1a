#include "tests/fault/steps/conduit.h"

/* So that the death of a writer or a reader is not that of the last. */
static tp_endpoint *spare_writer;
static tp_endpoint *spare_reader;

static enum conduit conduit(void)
{
    return (enum conduit)OBJECT_PLAY->variant;
}

bool conduit_is_channel(void)
{
    return conduit() >= CHANNEL_VALUES;
}

bool letters_are_large(void)
{
    return conduit() == LARGE_VALUES || conduit() == LARGE_CHANNEL_VALUES;
}

void open_conduit(struct handles *own)
{
    if (conduit_is_channel()) {
        own->props.channel = make_channel(2);
        return;
    }
    own->endpoint =
        open_endpoint((size_t)2 * (SMALL_LETTER + (conduit() >= VALUES ? DOCUMENT_OVERHEAD : 0)));
    spare_writer = attach(own->endpoint, TP_WRITE);
    spare_reader = attach(own->endpoint, TP_READ);
    publish(own->endpoint, TP_DUPLEX);
}

void leave_conduit(void)
{
    tp_endpoint_free(spare_writer);
    tp_endpoint_free(spare_reader);
}

tp_status end_conduit(struct handles *handles)
{
    return conduit_is_channel() ? tp_channel_close(handles->props.channel)
                                : tp_endpoint_half_close(handles->endpoint, TP_WRITE);
}

static tp_status write_bytes(tp_endpoint *endpoint, const tp_value *letter, int64_t wait_ms)
{
    const void *bytes;
    void *room;
    size_t size;

    expect_ok(tp_value_as_binary(letter, &bytes, &size));
    if (conduit() == BYTES)
        return tp_endpoint_write(endpoint, bytes, size, wait_ms, NULL);

    tp_status status = tp_endpoint_reserve(endpoint, size, wait_ms, &room, &(size_t){0});

    if (status != TP_OK)
        return status;
    memcpy(room, bytes, size);
    return tp_endpoint_commit(endpoint, size);
}

static tp_status read_bytes(tp_endpoint *endpoint, int64_t wait_ms, tp_value **letter)
{
    char copy[SMALL_LETTER];
    const void *bytes = copy;
    size_t size;
    tp_status status = conduit() == BYTES
                           ? tp_endpoint_read(endpoint, copy, sizeof copy, wait_ms, &size)
                           : tp_endpoint_peek(endpoint, sizeof copy, wait_ms, &bytes, &size);

    if (status != TP_OK)
        return status;
    expect(size >= sizeof copy);
    expect_ok(tp_value_new_binary(bytes, sizeof copy, letter));
    return conduit() == BYTES ? TP_OK : tp_endpoint_consume(endpoint, sizeof copy);
}

tp_status post_letter(struct handles *handles, uint32_t number, int64_t wait_ms)
{
    size_t large = conduit_is_channel() ? 100000 : 700;
    OWNED_VALUE *letter = write_letter(
        (struct letter){0, number, letters_are_large() && number ? large : SMALL_LETTER});
    tp_status status;

    if (conduit_is_channel())
        status = tp_channel_send(handles->props.channel, letter, wait_ms);
    else if (conduit() >= VALUES)
        status = tp_endpoint_write_value(handles->endpoint, letter, wait_ms);
    else
        status = write_bytes(handles->endpoint, letter, wait_ms);
    object_stage()->n_sent[number] += status == TP_OK;
    return status;
}

tp_status fetch_letter(struct handles *handles, int64_t wait_ms, uint32_t *number)
{
    OWNED_VALUE *letter = NULL;
    tp_status status;

    if (conduit_is_channel())
        status = tp_channel_receive(handles->props.channel, wait_ms, &letter);
    else if (conduit() >= VALUES)
        status = tp_endpoint_read_value(handles->endpoint, wait_ms, &letter);
    else
        status = read_bytes(handles->endpoint, wait_ms, &letter);
    if (status != TP_OK)
        return status;
    *number = read_letter(letter).sequence;
    expect(*number < MOST_LETTERS);
    object_stage()->n_received[*number]++;
    return TP_OK;
}

tp_status fetch_letters(struct handles *handles, int64_t wait_ms)
{
    tp_status status;

    for (uint32_t number, least = 0; (status = fetch_letter(handles, wait_ms, &number)) == TP_OK;
         least = number + 1)
        expect(number >= least);
    return status;
}
