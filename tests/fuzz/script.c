#include "tests/fuzz/script.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/param.h>

#include "daemon/gateway/fields.h"

enum {
    END_OF_MESSAGE = 0, /* else a field's index, plus one */
    FIRST_ESCAPE = 0xf0,
    WHOLE_NUMBER = 0xff,
};

static struct {
    size_t size;
    uint8_t bytes[128];
} texts[8];
static size_t n_texts;

void remember_text(ProtobufCBinaryData text)
{
    size_t index = n_texts % ARRAY_SIZE(texts);

    if (text.len == 0)
        return;
    expect(text.len <= sizeof texts->bytes);
    texts[index].size = text.len;
    memcpy(texts[index].bytes, text.data, text.len);
    n_texts++;
}

void forget_texts(void)
{
    memset(texts, 0, sizeof texts);
    n_texts = 0;
}

uint64_t next_small(struct bytes *input)
{
    uint64_t first = next_number(input, 1);

    if (first < FIRST_ESCAPE)
        return first;
    if (first < FIRST_ESCAPE + 8)
        return next_number(input, first - FIRST_ESCAPE + 1);
    return first == WHOLE_NUMBER ? next_number(input, 8) : UINT64_MAX >> next_number(input, 1) % 64;
}

static struct bytes next_text(struct bytes *input)
{
    size_t size = next_number(input, 1);
    size_t index = size % ARRAY_SIZE(texts);

    return size < FIRST_ESCAPE ? next_bytes(input, size)
                               : (struct bytes){texts[index].bytes, texts[index].size};
}

static void pack_fields(struct bytes *input, const ProtobufCMessageDescriptor *type,
                        struct sheet *out)
{
    for (size_t choice; (choice = next_number(input, 1)) != END_OF_MESSAGE && type->n_fields > 0;) {
        const ProtobufCFieldDescriptor *field = &type->fields[(choice - 1) % type->n_fields];
        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            size_t start = begin_message(out, DELIMITED(field->id));
            pack_fields(input, field->descriptor, out);
            end_message(out, start);
        } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
            struct bytes text = next_text(input);
            put_bytes(out, DELIMITED(field->id), text.data, text.size);
        } else if (field->type == PROTOBUF_C_TYPE_FIXED64) {
            out->size =
                (size_t)(store_varint(sheet_extend(out, 2), FIXED64(field->id)) - out->bytes);
            uint64_t number = next_small(input);
            memcpy(sheet_extend(out, sizeof number), &number, sizeof number);
        } else {
            put_number(out, VARINT(field->id), next_small(input));
        }
    }
}

void *next_message(struct bytes *input, const ProtobufCMessageDescriptor *type)
{
    struct sheet sheet = {0};

    pack_fields(input, type, &sheet);
    void *message = protobuf_c_message_unpack(type, NULL, sheet.size, sheet.bytes);
    free(sheet.bytes);
    expect(message);
    return message;
}

static void put_text(FILE *out, const char *word)
{
    BYTES text = *word == 'x' ? from_hex(word + 1) : copy_of(word + 1, strlen(word + 1));

    if (*word == '$') {
        (void)fputc(FIRST_ESCAPE + word[1] - '0', out);
        return;
    }
    (void)fputc((int)text.size, out);
    (void)fwrite(text.data, 1, text.size, out);
}

static void put_small(FILE *out, uint64_t number)
{
    if (number >= FIRST_ESCAPE)
        (void)fputc(WHOLE_NUMBER, out);
    (void)fwrite(&number, number >= FIRST_ESCAPE ? sizeof number : 1, 1, out);
}

/* Up to the closing brace, or the last word. `inner` is the type of a message that begins next. */
static void put_words(FILE *out, char **words, const ProtobufCMessageDescriptor *type,
                      const ProtobufCMessageDescriptor *inner)
{
    for (const char *word; (word = strsep(words, " ")) && *word != '}';) {
        const ProtobufCFieldDescriptor *field =
            type ? protobuf_c_message_descriptor_get_field_by_name(type, word) : NULL;
        if (field) {
            (void)fputc((int)(field - type->fields) + 1, out);
            inner = field->descriptor;
        } else if (*word == '{') {
            put_words(out, words, inner, NULL);
            (void)fputc(END_OF_MESSAGE, out);
        } else if (strchr("'x$", *word)) {
            put_text(out, word);
        } else {
            expect(*word >= '0' && *word <= '9');
            put_small(out, strtoull(word, NULL, 0));
        }
    }
}

void seed_script(const ProtobufCMessageDescriptor *type, const char *words)
{
    AUTO(free) char *copy = strdup(words);
    BYTES script = {0};
    FILE *out = open_memstream((char **)&script.data, &script.size);

    put_words(out, &(char *){copy}, NULL, type);
    expect(fclose(out) == 0);
    seed(script.data, script.size);
}

struct bytes packed(const void *message)
{
    struct bytes bytes = {.size = protobuf_c_message_get_packed_size(message)};

    bytes.data = malloc(bytes.size + 1);
    expect(protobuf_c_message_pack(message, bytes.data) == bytes.size);
    return bytes;
}

struct bytes framed(const void *message)
{
    BYTES body = packed(message);
    uint32_t length = htole32((uint32_t)body.size);
    struct bytes frame = {malloc(sizeof length + body.size), sizeof length + body.size};

    memcpy(mempcpy(frame.data, &length, sizeof length), body.data, body.size);
    return frame;
}

void scribble(struct bytes *input, void *memory, size_t size)
{
    size_t offset = next_small(input) % size;
    size_t length = 1 + next_number(input, 1) % sizeof(uint64_t);
    uint64_t number = next_small(input);

    memcpy((uint8_t *)memory + offset, &number, MIN(length, size - offset));
}

size_t count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    size_t count = 0;

    expect(directory);
    while (readdir(directory))
        count++;
    (void)closedir(directory);
    return count;
}
