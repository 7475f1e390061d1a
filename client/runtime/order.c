#include "client/runtime/order.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include <taskpool/fiber.h>

#include "client/limits/limits.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/options.h"
#include "proto/base/umask.h"

static tp_status list_texts(const char *const *texts, ProtobufCBinaryData **list, size_t *count)
{
    size_t n_texts = 0;

    while (texts && texts[n_texts])
        n_texts++;
    *count = n_texts;
    *list = calloc(n_texts + 1, sizeof **list);
    if (!*list)
        return error_no_memory();
    for (size_t i = 0; i < n_texts; i++)
        (*list)[i] = control_text(texts[i]);
    return TP_OK;
}

/* O_PATH pins the inode, and needs no right to read it. */
static tp_status pass(struct order *order, const char *what, const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);

    if (fd < 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot open %s %s", what, path);
    order->passed.fds[order->passed.count++] = fd;
    return TP_OK;
}

static bool is_runnable(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static tp_status search_path(const char *name, char path[PATH_MAX])
{
    const char *directories = getenv("PATH");

    for (const char *at = directories ? directories : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        if (snprintf(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? at : ".", name) <
                PATH_MAX &&
            is_runnable(path))
            return TP_OK;
        at += length;
        if (*at == '\0')
            return error_set(TP_PROVIDER_UNAVAILABLE, "the worker program %s is not in PATH", name);
    }
}

bool order_is_script(const char *path)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char magic[2];

    return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, "#!", 2) == 0;
}

static tp_status choose_program(struct order *order, const char *program)
{
    if (!strchr(program, '/')) {
        tp_status status = search_path(program, order->path);
        if (status != TP_OK)
            return status;
        program = order->path;
    }
    order->message.path = control_text(program);
    /* An interpreter opens its script by name, so that cannot be pinned. */
    if (order_is_script(program)) {
        order->message.kind = CONTROL__OPEN_POOL__KIND__SCRIPT;
        return TP_OK;
    }
    return pass(order, "the worker program", program);
}

static tp_status choose_workers(struct order *order, const tp_pool_options *options,
                                enum order_style style)
{
    Control__OpenPool *message = &order->message;
    bool for_commands = style == ORDER_COMMANDS;

    message->has_threads = style == ORDER_THREADS;
    if (options->program)
        return choose_program(order, options->program);
    if (options->module) {
        message->kind = CONTROL__OPEN_POOL__KIND__MODULE;
        message->path = control_text(options->module);
        return pass(order, "the module", options->module);
    }
    if (!for_commands && !(options->flags & TP_POOL_BUILTIN)) {
        message->path = control_text(program_invocation_name);
        return pass(order, "this program,", "/proc/self/exe");
    }
    message->kind =
        for_commands ? CONTROL__OPEN_POOL__KIND__COMMANDS : CONTROL__OPEN_POOL__KIND__BUILTIN;
    return TP_OK;
}

tp_status order_read_options(const tp_pool_options *given, enum order_style style,
                             tp_pool_options *options)
{
    tp_status status = options_read(options, sizeof *options, given, "tp_pool_options");
    int n_choices = (style == ORDER_COMMANDS) + !!(options->flags & TP_POOL_BUILTIN) +
                    !!options->program + !!options->module + !!options->targets + !!options->pull;

    if (status != TP_OK)
        return status;
    if ((options->flags & ~TP_POOL_BUILTIN) != 0)
        return error_set(TP_INVALID_ARGUMENT, "unknown pool flags %#x", options->flags);
    if (options->grace_ms < TP_NO_GRACE || options->start_timeout_ms < TP_FOREVER)
        return error_set(TP_INVALID_ARGUMENT,
                         "grace_ms (%" PRId64 ") and start_timeout_ms (%" PRId64
                         ") are -1, 0 or more",
                         options->grace_ms, options->start_timeout_ms);
    if (options->tasks_per_worker > TP_MAX_FIBERS)
        return error_set(TP_INVALID_ARGUMENT, "tasks_per_worker is at most %d, not %u",
                         TP_MAX_FIBERS, options->tasks_per_worker);
    if (style == ORDER_COMMANDS && options->tasks_per_worker > 1)
        return error_literal(TP_INVALID_ARGUMENT, "a worker runs one command at a time");
    if (options->pull && (style != ORDER_LOCAL || options->tasks_per_worker > 1))
        return error_literal(TP_INVALID_ARGUMENT,
                             "only a local pool takes `pull`, with one task for each worker");
    if (n_choices > 1)
        return error_literal(TP_INVALID_ARGUMENT,
                             "a pool runs only one of: a program, a module, a list of targets, the "
                             "built-in targets, commands, a function that pulls");
    if (options->arguments && !options->program && (n_choices > 0 || style == ORDER_LOCAL))
        return error_literal(TP_INVALID_ARGUMENT, "only a program's workers take arguments");
    if (style == ORDER_LOCAL && options->program)
        return error_literal(TP_INVALID_ARGUMENT, "a local pool cannot run another program");
    if (style == ORDER_LOCAL && options->limits && limits_are_set(&options->limits->message))
        return error_literal(TP_UNSUPPORTED_CAPABILITY,
                             "a local pool cannot have limits, which would be the whole program's");
    if (style != ORDER_LOCAL && options->targets)
        return error_literal(TP_INVALID_ARGUMENT, "only a local pool takes a list of targets");
    return TP_OK;
}

static void set_times(Control__OpenPool *message, const tp_pool_options *options)
{
    if (options->grace_ms != TP_NO_GRACE)
        message->grace_ms = options->grace_ms ? (uint64_t)options->grace_ms : DEFAULT_GRACE_MS;
    message->start_timeout_ms =
        options->start_timeout_ms ? (uint64_t)options->start_timeout_ms : DEFAULT_START_TIMEOUT_MS;
}

tp_status order_init(struct order *order, uint32_t workers, uint32_t admission,
                     const tp_pool_options *given, enum order_style style)
{
    Control__OpenPool *message = &order->message;
    tp_pool_options options;
    mode_t mask = 0;

    *order = (struct order){.message = CONTROL__OPEN_POOL__INIT};
    message->workers = workers;
    message->admission = admission;
    tp_status status = order_read_options(given, style, &options);
    set_times(message, &options);
    message->limits = options.limits ? (Control__Limits *)&options.limits->message : NULL;
    message->tasks_per_worker = options.tasks_per_worker;
    /* Unlike ".", this opens even where we may not search the directory. */
    if (status == TP_OK)
        status = pass(order, "the working directory,", "/proc/self/cwd");
    if (status == TP_OK)
        status = choose_workers(order, &options, style);
    if (status == TP_OK)
        status = list_texts(options.arguments, &message->arguments, &message->n_arguments);
    if (status == TP_OK)
        status = list_texts((const char *const *)environ, &message->environment,
                            &message->n_environment);
    if (status == TP_OK)
        status = umask_read(&mask);
    message->umask = mask;
    return status;
}

void order_release(struct order *order)
{
    free(order->message.arguments);
    free(order->message.environment);
    descriptors_close(&order->passed);
}
