/* What a builder holds: a value in the making, whose turn it is, and the first failure.
 *
 * Nodes are appended to one buffer. That starts with room for a tp_value, so that at the finish it
 * becomes the value. Each append has an inline test that all is well, and leaves everything else,
 * growth or refusal, to a call. */
#pragma once

#include "proto/value/container.h"
#include "proto/value/format.h"
#include "proto/value/input.h"
#include "proto/value/order.h"

enum due {
    DUE_ITEM,  /* of an array, or its end */
    DUE_VALUE, /* of a field, or the root */
    DUE_NAME,  /* of a field, or the record's end */
    DUE_FINISH,
    DUE_FAILURE,
};

struct open_container {
    uint32_t node_at;
    uint32_t first_mark;
    uint32_t nodes_before;
    uint32_t nodes_deeper; /* the members of its members */
};

struct tp_builder {
    uint8_t *buffer;
    size_t used;
    size_t capacity;
    size_t nodes;      /* the root and the members */
    size_t node_limit; /* 0 where a node would be too deep */
    size_t depth;      /* of the containers that are open */
    enum due due;
    enum due due_after_value;
    bool has_flags;
    tp_status failure;

    struct field_mark *marks; /* of the fields of the open records, with room for one more */
    size_t n_marks;
    size_t mark_capacity;
    struct field_mark first_marks[FEW_FIELDS + 1];

    struct open_container open[TP_MAX_DEPTH + 1]; /* by depth; the first holds the root */
    struct recent_orders recent_orders;
    char cause[2 * PRINTABLE_NAME_SIZE]; /* of the failure */
};

void draft_init(tp_builder *builder);
void draft_deinit(tp_builder *builder);

/* Keeps the first failure with its sentence, which other calls may overwrite before the finish. */
COLD void draft_fail(tp_builder *builder, tp_status status);

/* False, here and below, once the builder has failed. */
static inline bool draft_passes(tp_builder *builder, tp_status status)
{
    if (status != TP_OK)
        draft_fail(builder, status);
    return status == TP_OK;
}

/* `size` is that of the payload, or of the name. */
bool draft_prepare_tree(tp_builder *builder, size_t size, struct value_shape shape);
bool draft_prepare_field(tp_builder *builder, size_t size);

static inline bool draft_is_ready_for_node(const tp_builder *builder, size_t size)
{
    return builder->due <= DUE_VALUE && builder->nodes < builder->node_limit &&
           builder->used + NODE_HEADER_SIZE + size <= builder->capacity;
}

/* A node has to follow the name, so a word that is stored over a short name has room. */
static inline bool draft_is_ready_for_field(const tp_builder *builder, size_t size)
{
    return builder->due == DUE_NAME && builder->n_marks < builder->mark_capacity &&
           builder->used + LENGTH_SIZE + size + NODE_HEADER_SIZE <= builder->capacity;
}

static inline bool draft_prepare_node(tp_builder *builder, size_t size)
{
    return __builtin_expect(draft_is_ready_for_node(builder, size), true) ||
           draft_prepare_tree(builder, size, (struct value_shape){.depth = 1});
}

/* These two need the draft to be ready. They give back the payload or the name, to be filled. */
static inline uint8_t *draft_append_node(tp_builder *builder, uint8_t tag, size_t size)
{
    uint8_t *node = builder->buffer + builder->used;

    builder->used += NODE_HEADER_SIZE + size;
    builder->nodes++;
    builder->due = builder->due_after_value;
    return store_node_header(node, tag, size);
}

static inline uint8_t *draft_append_field(tp_builder *builder, uint64_t key, size_t size)
{
    uint8_t *field = builder->buffer + builder->used;

    builder->marks[builder->n_marks++] = (struct field_mark){key, (uint32_t)builder->used};
    builder->used += LENGTH_SIZE + size;
    builder->due = DUE_VALUE;
    return store_u64(field, size);
}

/* Appends a container's node, up to where its members will start, and makes it the open one. */
uint8_t *draft_open(tp_builder *builder, uint8_t tag, size_t size);
