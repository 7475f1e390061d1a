#include <taskpool/sync.h>

#include "client/object/handle.h"
#include "proto/base/step.h"
#include "proto/object/sync.h"

struct tp_wait_group {
    struct object_handle handle;
    _Atomic uint32_t n_enrolled;
};

struct watcher {
    struct interest interest;
    struct attachment *attachment;
    uint64_t round;
};

static _Atomic uint64_t *word_of(const struct attachment *attachment)
{
    return &attachment->header->sides[SIDE_SYNC].position;
}

/* The supervisor reads this when we die. */
static _Atomic uint32_t *members_of(const struct attachment *attachment)
{
    return &attachment->header->adapters[attachment->hold.slot].roles;
}

static void abandon(struct object_handle *handle)
{
    uint32_t n_enrolled = container_of(handle, tp_wait_group, handle)->n_enrolled;

    if (n_enrolled == 0 || attachment_is_dropped(handle->attachment))
        return;
    atomic_fetch_or(word_of(handle->attachment), GROUP_MEMBER_DIED);
    STEP("group.deserted");
    atomic_fetch_sub(members_of(handle->attachment), n_enrolled);
    lines_change(handle->attachment, 0);
}

static const struct object_class class = {.kind = CONTROL__OBJECT_KIND__WAIT_GROUP,
                                          .name = "wait group",
                                          .size = sizeof(struct attachment),
                                          .handle_size = sizeof(tp_wait_group),
                                          .abandon = abandon};

tp_status tp_wait_group_new(tp_runtime *runtime, const tp_object_options *options,
                            tp_wait_group **group)
{
    return handle_create(&class, runtime, 0, options, group);
}

tp_status tp_wait_group_reference(tp_wait_group *group, tp_value **reference)
{
    return handle_reference(group, TP_DUPLEX, reference);
}

tp_status tp_wait_group_from_reference(tp_runtime *runtime, const tp_value *reference,
                                       tp_wait_group **group)
{
    return handle_attach(&class, runtime, reference, group);
}

tp_status tp_context_wait_group(tp_context *context, const tp_value *reference,
                                tp_wait_group **group)
{
    return handle_attach_for_task(&class, context, reference, group);
}

void tp_wait_group_free(tp_wait_group *group)
{
    handle_free(group);
}

/* A death counts only until the count has been 0. */
static uint64_t word_after(uint64_t word, uint64_t count)
{
    bool was_idle = (word & GROUP_COUNT) == 0;
    uint64_t past = word & ~(GROUP_MEMBER_HAD_DIED - 1);

    if (count > 0 || was_idle)
        return past | (was_idle ? 0 : word & GROUP_MEMBER_DIED) | count;
    return ((past & ~GROUP_MEMBER_HAD_DIED) + GROUP_ROUND) |
           (word & GROUP_MEMBER_DIED ? GROUP_MEMBER_HAD_DIED : 0);
}

static tp_status check(const tp_wait_group *group)
{
    tp_status status = handle_check(group, 0);

    return status == TP_OK && attachment_is_dropped(group->handle.attachment)
               ? error_supervisor_lost(group->handle.attachment)
               : status;
}

static tp_status add(struct attachment *attachment, int64_t delta, bool *is_zero)
{
    uint64_t word = atomic_load(word_of(attachment));
    int64_t count;
    do {
        count = (int64_t)(word & GROUP_COUNT);
        if (delta < -count || delta > INT32_MAX - count)
            return error_set(TP_INVALID_ARGUMENT,
                             "adding %" PRId64 " to the wait group's count of %" PRId64
                             " would take it %s",
                             delta, count, delta < 0 ? "below zero" : "past its limit");
    } while (!atomic_compare_exchange_weak(word_of(attachment), &word,
                                           word_after(word, (uint64_t)(count + delta))));
    fence_after_swap();
    STEP("group.counted");
    *is_zero = count + delta == 0;
    return TP_OK;
}

static tp_status change(tp_wait_group *group, int64_t delta, bool ends_enrolment)
{
    struct attachment *attachment = group->handle.attachment;
    bool is_zero = false;

    attachment_pin(attachment);
    /* In this order, since a death in between must not leave the waiters waiting. They are woken
     * last: one may begin the next round at once, and a death must not count against that. */
    tp_status status = add(attachment, delta, &is_zero);
    if (ends_enrolment)
        atomic_fetch_sub(members_of(attachment), 1);
    STEP("group.left");
    if (is_zero)
        line_notify(attachment, SIDE_SYNC, AWAIT_POSITION);
    attachment_unpin(attachment);
    return status;
}

tp_status tp_wait_group_add(tp_wait_group *group, int64_t delta)
{
    tp_status status = check(group);

    return status == TP_OK ? change(group, delta, false) : status;
}

tp_status tp_wait_group_enrol(tp_wait_group *group)
{
    tp_status status = check(group);

    if (status != TP_OK)
        return status;
    if ((atomic_load(word_of(group->handle.attachment)) & GROUP_COUNT) == 0)
        return error_literal(TP_INVALID_ARGUMENT,
                             "the wait group's count is 0: add before enrolling");
    atomic_fetch_add(members_of(group->handle.attachment), 1);
    STEP("group.enrolled");
    atomic_fetch_add(&group->n_enrolled, 1);
    return TP_OK;
}

tp_status tp_wait_group_done(tp_wait_group *group)
{
    tp_status status = check(group);

    if (status != TP_OK)
        return status;
    uint32_t n_enrolled = atomic_load(&group->n_enrolled);
    while (n_enrolled > 0 &&
           !atomic_compare_exchange_weak(&group->n_enrolled, &n_enrolled, n_enrolled - 1))
        continue;
    return change(group, -1, n_enrolled > 0);
}

static tp_status look(void *job)
{
    const struct watcher *watcher = job;
    uint64_t word = atomic_load(word_of(watcher->attachment));
    bool is_over = (word & GROUP_COUNT) == 0 || word / GROUP_ROUND != watcher->round;
    /* Another waiter may have heard first, and been done in the member's stead. */
    bool has_died = is_over
                        ? word / GROUP_ROUND == watcher->round + 1 && (word & GROUP_MEMBER_HAD_DIED)
                        : (word & GROUP_MEMBER_DIED) != 0;

    if (is_over && !has_died)
        return TP_OK;
    if (has_died)
        return error_literal(TP_OWNER_DIED, "a member of the wait group ended before it was done");
    return attachment_is_lost(watcher->attachment) ? error_supervisor_lost(watcher->attachment)
                                                   : TP_WOULD_BLOCK;
}

static bool may_proceed(struct interest *interest)
{
    return look(container_of(interest, struct watcher, interest)) != TP_WOULD_BLOCK;
}

tp_status tp_wait_group_wait(tp_wait_group *group, int64_t wait_ms)
{
    static const struct interest_kind kind = {.may_proceed = may_proceed, .arm = line_arm};
    tp_status status = handle_check(group, 0);

    if (status != TP_OK || (status = block_check(wait_ms)) != TP_OK)
        return status;
    struct attachment *attachment = group->handle.attachment;
    struct watcher watcher = {line_interest(attachment, SIDE_SYNC), attachment,
                              atomic_load(word_of(attachment)) / GROUP_ROUND};
    watcher.interest.kind = &kind;
    if ((status = look(&watcher)) != TP_WOULD_BLOCK)
        return status;
    return block(&watcher.interest, wait_ms, look, &watcher, "the wait group's count is not 0");
}
