/* One question at a time, over a connection with no thread behind it. */
#include <taskpool/admin.h>

#include <sys/param.h>

#include <taskpool/runtime.h>

#include "client/runtime/dial.h"
#include "proto/base/cleanup.h"
#include "proto/base/options.h"
#include "proto/base/owner.h"

#define ORDER(VERB)                                                        \
    ((Control__Administer){                                                \
        .base = PROTOBUF_C_MESSAGE_INIT(&control__administer__descriptor), \
        .verb = CONTROL__ADMINISTER__VERB__##VERB,                         \
    })

struct tp_admin {
    struct owner owner;
    struct connection connection;
    char socket_path[PATH_MAX];
    int timeout_ms;
    uint64_t n_calls;
};

tp_status tp_admin_close(tp_admin *admin)
{
    if (!admin)
        return TP_OK;
    wire_deinit(&admin->connection.wire);
    owner_deinit(&admin->owner);
    free(admin);
    return TP_OK;
}

DEFINE_CLEANUP(tp_admin *, tp_admin_close)

static tp_status connect_admin(tp_admin *admin, const tp_admin_options *options)
{
    const char *path = dial_named_socket(options->socket_path);
    AUTO(free) char *copy = path ? strdup(path) : NULL;
    int64_t timeout_ms = options->timeout_ms ?: HANDSHAKE_TIMEOUT_MS;

    if (path && !copy)
        return error_no_memory();
    admin->timeout_ms = timeout_ms == TP_FOREVER ? INT_MAX : (int)MIN(timeout_ms, INT_MAX);
    struct directions directions = {
        .socket_path = copy, .flags = TP_RUNTIME_SHARED, .timeout_ms = admin->timeout_ms};
    return dial_noting(&directions, &admin->connection, admin->socket_path);
}

tp_status tp_admin_open(const tp_admin_options *options, tp_admin **admin)
{
    tp_admin_options chosen;

    if (!admin)
        return error_null("the place for the connection");
    tp_status status = options_read(&chosen, sizeof chosen, options, "tp_admin_options");
    if (status != TP_OK)
        return status;
    if (chosen.flags != 0)
        return error_set(TP_INVALID_ARGUMENT, "unknown administration flags %#x", chosen.flags);
    if (chosen.timeout_ms < TP_FOREVER)
        return error_bad_wait(chosen.timeout_ms);

    AUTO(tp_admin_close) tp_admin *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory();
    wire_init(&made->connection.wire, -1);
    status = owner_init(&made->owner);
    if (status == TP_OK)
        status = connect_admin(made, &chosen);
    if (status == TP_OK)
        *admin = STEAL(made);
    return status;
}

const char *tp_admin_socket(const tp_admin *admin)
{
    return admin ? admin->socket_path : "";
}

pid_t tp_admin_pid(const tp_admin *admin)
{
    return admin ? admin->connection.pid : 0;
}

/* Passes over the late answers to calls that have timed out. */
static tp_status await_answer(tp_admin *admin, struct received *answer)
{
    tp_status status;

    while ((status = wire_await(&admin->connection.wire, admin->timeout_ms, answer)) == TP_OK &&
           answer->frame->call != 0 && answer->frame->call < admin->n_calls)
        received_release(answer);
    return status;
}

static tp_status ask(tp_admin *admin, Control__Administer *order, struct received *answer)
{
    Control__Frame frame = CONTROL_FRAME(ADMINISTER, administer, order);
    tp_status status = admin ? owner_check(&admin->owner) : error_null("the connection");

    if (status != TP_OK)
        return status;
    frame.call = ++admin->n_calls;
    status = wire_send(&admin->connection.wire, frame, NULL);
    if (status == TP_OK)
        status = await_answer(admin, answer);
    if (status != TP_OK)
        return error_set(status, "cannot use the supervisor at %s: %s", admin->socket_path,
                         tp_last_error());
    if (answer->frame->body_case == CONTROL__FRAME__BODY_REFUSAL)
        return control_take_refusal(answer->frame->refusal);
    if (answer->frame->body_case != CONTROL__FRAME__BODY_ADMINISTERED)
        return error_set(TP_PROVIDER_FAILURE, "the supervisor at %s answered out of turn",
                         admin->socket_path);
    return TP_OK;
}

static tp_status command(tp_admin *admin, Control__Administer order)
{
    AUTO(received_release) struct received answer = {0};

    return ask(admin, &order, &answer);
}

/* The protocol cannot tell an empty name from none. */
static tp_status name_subject(Control__Administer *order, const char *name, const char *what)
{
    if (!name || !*name || strlen(name) > LONGEST_SUBJECT)
        return error_set(TP_INVALID_ARGUMENT, "%s takes 1 to %d bytes", what, LONGEST_SUBJECT);
    order->subject = control_text(name);
    return TP_OK;
}

static tp_status command_pool(tp_admin *admin, Control__Administer order, const char *pool)
{
    tp_status status = name_subject(&order, pool, "a pool's name");

    return status == TP_OK ? command(admin, order) : status;
}

tp_status tp_admin_report(tp_admin *admin, const char *pool, uint32_t lists, tp_value **report)
{
    AUTO(received_release) struct received answer = {0};
    Control__Administer order = ORDER(REPORT);

    if (!report)
        return error_null("the place for the report");
    order.lists = lists;
    tp_status status = pool ? name_subject(&order, pool, "a pool's name") : TP_OK;
    if (status == TP_OK)
        status = ask(admin, &order, &answer);
    if (status != TP_OK)
        return status;
    ProtobufCBinaryData document = answer.frame->administered->report;
    return tp_value_decode(document.data, document.len, report);
}

tp_status tp_admin_cancel(tp_admin *admin, const char *task)
{
    Control__Administer order = ORDER(CANCEL);
    tp_status status = name_subject(&order, task, "a task's id");

    return status == TP_OK ? command(admin, order) : status;
}

tp_status tp_admin_resize(tp_admin *admin, const char *pool, uint32_t workers)
{
    Control__Administer order = ORDER(RESIZE);

    order.workers = workers;
    return command_pool(admin, order, pool);
}

tp_status tp_admin_drain(tp_admin *admin, const char *pool)
{
    return command_pool(admin, ORDER(DRAIN), pool);
}

tp_status tp_admin_resume(tp_admin *admin, const char *pool)
{
    return command_pool(admin, ORDER(RESUME), pool);
}

tp_status tp_admin_restart(tp_admin *admin, const char *pool)
{
    return command_pool(admin, ORDER(RESTART), pool);
}

tp_status tp_admin_reload(tp_admin *admin)
{
    return command(admin, ORDER(RELOAD));
}

tp_status tp_admin_shut_down(tp_admin *admin)
{
    return command(admin, ORDER(SHUT_DOWN));
}
