#include "proto/value/draft.h"

#include <stdio.h>

enum {
    ROOT_AT = sizeof(tp_value),
    MAX_USED = ROOT_AT + TP_MAX_DOCUMENT_SIZE - HEADER_SIZE,
    MAX_NODES = 1 + TP_MAX_MEMBERS,
    FIRST_CAPACITY = 512,
};

static void start_afresh(tp_builder *builder)
{
    builder->buffer = NULL;
    builder->used = ROOT_AT;
    builder->capacity = 0;
    builder->nodes = 0;
    builder->node_limit = MAX_NODES;
    builder->depth = 0;
    builder->due = DUE_VALUE;
    builder->due_after_value = DUE_FINISH;
    builder->has_flags = false;
    builder->failure = TP_OK;
    builder->marks = builder->first_marks;
    builder->n_marks = 0;
    builder->mark_capacity = ARRAY_SIZE(builder->first_marks) - 1;
    builder->open[0].nodes_deeper = 0;
}

void draft_init(tp_builder *builder)
{
    builder->recent_orders.known = 0;
    start_afresh(builder);
}

static void free_marks(tp_builder *builder)
{
    if (builder->marks != builder->first_marks)
        free(builder->marks);
}

void draft_deinit(tp_builder *builder)
{
    free(builder->buffer);
    free_marks(builder);
}

void draft_fail(tp_builder *builder, tp_status status)
{
    if (builder->failure == TP_OK) {
        builder->failure = status;
        (void)snprintf(builder->cause, sizeof builder->cause, "%s", tp_last_error());
    }
    builder->due = DUE_FAILURE;
}

COLD static void fail_out_of_turn(tp_builder *builder, const char *given)
{
    static const char *const phrases[] = {
        [DUE_ITEM] = "an item or the array's end",
        [DUE_VALUE] = "a value",
        [DUE_NAME] = "a field's name or the record's end",
        [DUE_FINISH] = "the finish",
    };

    if (builder->due != DUE_FAILURE)
        draft_fail(builder,
                   error_set(TP_INVALID_ARGUMENT, "the builder was given %s where %s is due", given,
                             phrases[builder->due]));
}

COLD static void fail_limit(tp_builder *builder, const char *what, int limit)
{
    draft_fail(builder, error_set(TP_INVALID_ARGUMENT,
                                  VALUE_TOO_LARGE "%s would pass the limit of %d", what, limit));
}

/* The capacity never passes the largest document, so only growth has to check that limit. */
static tp_status make_room(tp_builder *builder, size_t size)
{
    size_t needed = builder->used + size;

    if (needed <= builder->capacity)
        return TP_OK;
    if (needed > MAX_USED)
        return error_too_large();

    size_t capacity = builder->capacity > 0 ? 2 * builder->capacity : FIRST_CAPACITY;
    if (capacity < needed)
        capacity = needed + FIRST_CAPACITY;
    if (capacity > MAX_USED)
        capacity = MAX_USED;

    uint8_t *buffer = builder->buffer ? realloc(builder->buffer, capacity) : malloc(capacity);
    if (!buffer)
        return error_no_memory();
    builder->buffer = buffer;
    builder->capacity = capacity;
    return TP_OK;
}

static tp_status make_room_for_mark(tp_builder *builder)
{
    if (builder->n_marks < builder->mark_capacity)
        return TP_OK;

    struct field_mark *marks = malloc((2 * builder->mark_capacity + 1) * sizeof *marks);
    if (!marks)
        return error_no_memory();
    memcpy(marks, builder->marks, builder->n_marks * sizeof *marks);
    free_marks(builder);
    builder->marks = marks;
    builder->mark_capacity *= 2;
    return TP_OK;
}

bool draft_prepare_tree(tp_builder *builder, size_t size, struct value_shape shape)
{
    if (builder->due > DUE_VALUE)
        fail_out_of_turn(builder, "a value");
    else if (builder->depth + shape.depth > TP_MAX_DEPTH)
        fail_limit(builder, "depth", TP_MAX_DEPTH);
    else if (builder->nodes + shape.members >= MAX_NODES)
        fail_limit(builder, "members", TP_MAX_MEMBERS);
    else
        return draft_passes(builder, make_room(builder, NODE_HEADER_SIZE + size));
    return false;
}

bool draft_prepare_field(tp_builder *builder, size_t size)
{
    if (builder->due != DUE_NAME) {
        fail_out_of_turn(builder, "a field's name");
        return false;
    }
    return draft_passes(builder, make_room(builder, LENGTH_SIZE + size + NODE_HEADER_SIZE)) &&
           draft_passes(builder, make_room_for_mark(builder));
}

static inline void move_to_depth(tp_builder *builder, size_t depth)
{
    builder->depth = depth;
    builder->node_limit = depth < TP_MAX_DEPTH ? MAX_NODES : 0;
    if (depth == 0)
        builder->due = DUE_FINISH;
    else if (builder->buffer[builder->open[depth].node_at] == TP_KIND_ARRAY)
        builder->due = DUE_ITEM;
    else
        builder->due = DUE_NAME;
    builder->due_after_value = builder->due;
}

uint8_t *draft_open(tp_builder *builder, uint8_t tag, size_t size)
{
    if (!draft_prepare_node(builder, size))
        return NULL;
    builder->open[builder->depth + 1] = (struct open_container){
        .node_at = (uint32_t)builder->used,
        .first_mark = (uint32_t)builder->n_marks,
        .nodes_before = (uint32_t)builder->nodes + 1,
    };

    uint8_t *payload = draft_append_node(builder, tag, size);
    move_to_depth(builder, builder->depth + 1);
    return payload;
}

void tp_builder_end(tp_builder *builder)
{
    if (builder->due != DUE_ITEM && builder->due != DUE_NAME) {
        fail_out_of_turn(builder, "an end");
        return;
    }

    struct open_container *container = &builder->open[builder->depth];
    uint32_t members = (uint32_t)builder->nodes - container->nodes_before;
    uint32_t count = members - container->nodes_deeper;
    uint8_t *node = builder->buffer + container->node_at;
    uint8_t tag = node[0];
    uint8_t *payload =
        store_node_header(node, tag, builder->used - container->node_at - NODE_HEADER_SIZE);

    store_u64(payload + container_count_at(tag, payload), count);
    container[-1].nodes_deeper += members;
    move_to_depth(builder, builder->depth - 1);
    if (tag == TP_KIND_RECORD) {
        builder->marks[builder->n_marks].at = (uint32_t)builder->used;
        builder->n_marks = container->first_mark;
        draft_passes(builder, order_fields(builder->buffer, builder->marks + builder->n_marks,
                                           count, &builder->recent_orders));
    }
}

tp_status tp_builder_finish(tp_builder *builder, tp_value **value)
{
    if (builder->due != DUE_FINISH) {
        fail_out_of_turn(builder, "the finish");

        tp_status failure = builder->failure;
        draft_deinit(builder);
        start_afresh(builder);
        return error_set(failure, "%s", builder->cause);
    }
    *value = (tp_value *)builder->buffer;
    load_member(TP_KIND_ARRAY, builder->buffer + ROOT_AT, *value);
    (*value)->flagless = !builder->has_flags;
    free_marks(builder);
    start_afresh(builder);
    return TP_OK;
}
