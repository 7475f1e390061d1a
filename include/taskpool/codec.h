/* Codecs: an application's own structs as records. See tp_codec(3).
 *
 * There is no registry: each call is given its codec, which threads may share. */
#ifndef TASKPOOL_CODEC_H
#define TASKPOOL_CODEC_H

#include <stddef.h>

#include <taskpool/endpoint.h>
#include <taskpool/value.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tp_codec tp_codec;

/* A codec that works one way only leaves the other function NULL. */
struct tp_codec {
    uint32_t size;
    uint32_t version;
    const char *schema;
    /* Writes the fields of a record that has been begun, and will be ended. */
    tp_status (*encode)(const tp_codec *codec, const void *item, tp_builder *fields);
    /* The record has the codec's schema and version. The item may point into it. */
    tp_status (*decode)(const tp_codec *codec, const tp_value *record, void *item);
    void *user_data;
};

tp_status tp_codec_encode(const tp_codec *codec, const void *item, tp_value **value);

/* Writes the item as the builder's next value, so that items nest without a copy. After a failure
 * the builder is good only for freeing. */
tp_status tp_codec_build(const tp_codec *codec, const void *item, tp_builder *builder);

/* Anything but a record of the codec's schema and version is TP_INVALID_CONFIGURATION, and the
 * message names what was found and what was wanted. The item is then left alone. */
tp_status tp_codec_check(const tp_codec *codec, const tp_value *value);
tp_status tp_codec_decode(const tp_codec *codec, const tp_value *value, void *item);

/* For a codec's functions: records why the item is refused, and gives TP_INVALID_ARGUMENT. */
tp_status tp_codec_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A layout is a codec that is compiled from a table of the struct's members. It is immutable. */
typedef struct tp_layout tp_layout;

#define TP_MAX_FIELDS 256

/* To be encoded, the size may be TP_TERMINATED. A decoded text is not terminated. */
typedef struct tp_text {
    const char *text;
    size_t size;
} tp_text;

typedef struct tp_bytes {
    const void *bytes;
    size_t size;
} tp_bytes;

typedef enum tp_field_kind {
    TP_FIELD_INTEGER = 1, /* int64_t */
    TP_FIELD_FLOAT = 2,   /* double */
    TP_FIELD_BOOLEAN = 3, /* bool */
    TP_FIELD_STRING = 4,  /* tp_text */
    TP_FIELD_BINARY = 5,  /* tp_bytes */
    TP_FIELD_VALUE = 6,   /* const tp_value *, of any kind */
} tp_field_kind;

typedef struct tp_field {
    const char *name;
    tp_field_kind kind;
    size_t offset;
} tp_field;

/* For C: the field with a member's name and kind. A member of any other type does not compile. */
/* clang-format off */
#define TP_FIELD(type, member)                        \
    {#member,                                         \
     _Generic(((type *)0)->member,                    \
              int64_t: TP_FIELD_INTEGER,              \
              double: TP_FIELD_FLOAT,                 \
              bool: TP_FIELD_BOOLEAN,                 \
              tp_text: TP_FIELD_STRING,               \
              tp_bytes: TP_FIELD_BINARY,              \
              const tp_value *: TP_FIELD_VALUE),      \
     offsetof(type, member)}
/* clang-format on */

/* The fields may come in any order. The layout keeps no pointer to what it is given. */
tp_status tp_layout_new(const char *schema, uint32_t version, const tp_field *fields, size_t count,
                        size_t item_size, tp_layout **layout);
void tp_layout_free(tp_layout *layout);

/* It lasts as long as the layout. */
const tp_codec *tp_layout_codec(const tp_layout *layout);

/* Writes the item's document. `*size` is set even if the capacity is too small. */
tp_status tp_layout_encode(const tp_layout *layout, const void *item, void *document,
                           size_t capacity, size_t *size);

/* As tp_value_decode_in_place and tp_codec_decode in one. The item points into `*record`, which is
 * always set and goes to tp_value_free: a valid value is given even if it does not fit the layout,
 * and otherwise a failure gives NULL. After a failure the item may be partly written. */
tp_status tp_layout_decode(const tp_layout *layout, const void *document, size_t size, void *item,
                           tp_value **record);

/* As tp_endpoint_write_value and tp_endpoint_read_value, with which they mix freely. `*record` is
 * as above. */
tp_status tp_endpoint_write_item(tp_endpoint *endpoint, const tp_layout *layout, const void *item,
                                 int64_t wait_ms);
tp_status tp_endpoint_read_item(tp_endpoint *endpoint, const tp_layout *layout, void *item,
                                int64_t wait_ms, tp_value **record);

#ifdef __cplusplus
}
#endif

#endif
