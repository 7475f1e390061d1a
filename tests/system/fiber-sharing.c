/* Tasks of one thread that share an object are as apart there as threads are. */
#include "tests/system/harness/fibers.h"

enum {
    CONTENDERS = 50,
    LAPS = 20,
};

struct ledger {
    tp_mutex *mutex;
    int balance;
};

static tp_status add_slowly(void *argument, bool owner_died)
{
    struct ledger *ledger = argument;
    int balance = ledger->balance;
    tp_status status = owner_died ? TP_OWNER_DIED : tp_yield();

    ledger->balance = balance + 1;
    return status;
}

static tp_status keep_adding(UNUSED tp_context *context, void *argument)
{
    struct ledger *ledger = argument;

    for (int i = 0; i < LAPS; i++) {
        expect_error(tp_mutex_unlock(ledger->mutex), TP_WRONG_OWNER, "");
        expect_ok(tp_mutex_with(ledger->mutex, add_slowly, ledger, TP_FOREVER));
        expect_ok(tp_yield());
    }
    return TP_OK;
}

IN_TASK_TEST(a_mutex_belongs_to_its_task_and_not_to_the_thread)
{
    struct ledger ledger = {0};
    SCOPE *scope = child_scope(context);

    expect_ok(tp_mutex_new(runtime_of(context), NULL, &ledger.mutex));
    for (int i = 0; i < CONTENDERS; i++)
        spawn_errand(scope, keep_adding, &ledger);
    expect_ok(tp_scope_finish(scope));
    expect_equal(ledger.balance, CONTENDERS * LAPS);
    tp_mutex_free(ledger.mutex);
    return TP_OK;
}

static tp_status write_under_loan(UNUSED tp_context *context, void *endpoint)
{
    void *bytes;

    expect_ok(tp_endpoint_reserve(endpoint, 2, TP_FOREVER, &bytes, &(size_t){0}));
    ((char *)bytes)[0] = '(';
    expect_ok(tp_sleep(1));
    ((char *)bytes)[1] = ')';
    return tp_endpoint_commit(endpoint, 2);
}

IN_TASK_TEST(a_loan_that_is_held_across_a_park_makes_the_others_wait)
{
    ENDPOINT *endpoint = NULL;
    SCOPE *scope = child_scope(context);

    expect_ok(tp_endpoint_memory(runtime_of(context), TP_DUPLEX, 64, NULL, &endpoint));
    for (int i = 0; i < 4; i++)
        spawn_errand(scope, write_under_loan, endpoint);
    expect_ok(tp_scope_finish(scope));
    expect_bytes(endpoint, "()()()()");
    return TP_OK;
}

static tp_status write_long_value(UNUSED tp_context *context, void *endpoint)
{
    return tp_endpoint_write_value(endpoint, zeros_value(5000), TP_FOREVER);
}

static tp_status read_long_value(UNUSED tp_context *context, void *endpoint)
{
    AUTO(tp_value_free) tp_value *value = NULL;

    expect_ok(tp_endpoint_read_value(endpoint, TP_FOREVER, &value));
    expect(tp_value_equal(value, zeros_value(5000)));
    return TP_OK;
}

IN_TASK_TEST(values_stream_whole_through_a_narrow_endpoint_between_tasks_of_one_thread)
{
    ENDPOINT *endpoint = NULL;
    SCOPE *scope = child_scope(context);

    expect_ok(tp_endpoint_memory(runtime_of(context), TP_DUPLEX, 256, NULL, &endpoint));
    for (int i = 0; i < 12; i++)
        spawn_errand(scope, i % 4 < 2 ? write_long_value : read_long_value, endpoint);
    return tp_scope_finish(scope);
}
