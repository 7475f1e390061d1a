#include <fcntl.h>
#include <stdio.h>

#include <taskpool/fiber.h>
#include <taskpool/pool.h>

#include "client/limits/limits.h"
#include "client/limits/parse.h"
#include "client/runtime/order.h"
#include "daemon/config/section.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

static tp_status read_count(const char *key, const char *item, uint32_t most, uint32_t *count)
{
    uint64_t number = 0;
    tp_status status = parse_count(key, item, 1, most, &number);

    *count = (uint32_t)number;
    return status;
}

static tp_status read_time(const char *key, const char *item, uint64_t *milliseconds)
{
    int64_t time = 0;
    tp_status status = tp_parse_time(key, item, &time);

    *milliseconds = (uint64_t)time;
    return status;
}

static tp_status set_kind(struct draft *draft, const char *key, const char *item)
{
    draft->pool->order->has_threads = strcasecmp(item, "threads") == 0;
    if (!draft->pool->order->has_threads && strcasecmp(item, "processes") != 0)
        return error_set(TP_INVALID_ARGUMENT, "%s takes processes or threads, not '%s'", key, item);
    return TP_OK;
}

bool order_has_code(const Control__OpenPool *order)
{
    return order->path.data || order->kind == CONTROL__OPEN_POOL__KIND__BUILTIN;
}

static tp_status choose_code(Control__OpenPool *order, Control__OpenPool__Kind kind)
{
    if (order_has_code(order))
        return error_literal(TP_INVALID_ARGUMENT,
                             "a pool takes only one of program, module and builtin");
    order->kind = kind;
    return TP_OK;
}

static tp_status set_file(struct draft *draft, const char *key, const char *item)
{
    struct pool_config *pool = draft->pool;
    bool is_module = strcmp(key, "module") == 0;
    char *path;
    tp_status status = choose_code(pool->order, is_module ? CONTROL__OPEN_POOL__KIND__MODULE
                                                          : CONTROL__OPEN_POOL__KIND__PROGRAM);

    if (status != TP_OK || (status = draft_path(draft, item, &path)) != TP_OK)
        return status;
    pool->order->path = control_text(path);
    if (stat(path, &pool->file) < 0 ||
        faccessat(AT_FDCWD, path, is_module ? R_OK : X_OK, AT_EACCESS) < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot use the %s %s", key, path);
    if (!S_ISREG(pool->file.st_mode))
        return error_set(TP_INVALID_ARGUMENT, "the %s %s is not a regular file", key, path);
    if (!is_module && order_is_script(path))
        pool->order->kind = CONTROL__OPEN_POOL__KIND__SCRIPT;
    return TP_OK;
}

static tp_status set_builtin(struct draft *draft, const char *key, const char *item)
{
    bool is_on = false;
    tp_status status = parse_switch(key, item, &is_on);

    return is_on ? choose_code(draft->pool->order, CONTROL__OPEN_POOL__KIND__BUILTIN) : status;
}

/* Takes `text`, which may be NULL for want of memory. */
static tp_status append(ProtobufCBinaryData **list, size_t *count, char *text)
{
    ProtobufCBinaryData *grown = text ? reallocarray(*list, *count + 1, sizeof *grown) : NULL;

    if (!grown) {
        free(text);
        return error_no_memory();
    }
    grown[(*count)++] = control_text(text);
    *list = grown;
    return TP_OK;
}

static tp_status add_argument(struct draft *draft, const char *key, const char *item)
{
    Control__OpenPool *order = draft->pool->order;

    (void)key;
    return append(&order->arguments, &order->n_arguments, strdup(item));
}

bool order_has_variable(const Control__OpenPool *order, const char *name)
{
    for (size_t i = 0; i < order->n_environment; i++) {
        const char *variable = (const char *)order->environment[i].data;
        if (strncmp(variable, name, strlen(name)) == 0 && variable[strlen(name)] == '=')
            return true;
    }
    return false;
}

tp_status order_add_variable(Control__OpenPool *order, const char *name, const char *value)
{
    char *variable;

    if (order_has_variable(order, name))
        return error_set(TP_INVALID_ARGUMENT, "the variable %s is set twice", name);
    return append(&order->environment, &order->n_environment,
                  asprintf(&variable, "%s=%s", name, value) < 0 ? NULL : variable);
}

static tp_status set_variable(struct draft *draft, const char *key, const char *item)
{
    const char *equals = strchr(item, '=');

    if (!equals || equals == item)
        return error_set(TP_INVALID_ARGUMENT,
                         "%s takes NAME=VALUE, not '%s': quote a value that has blanks", key, item);
    AUTO(free) char *name = strndup(item, (size_t)(equals - item));
    return name ? order_add_variable(draft->pool->order, name, equals + 1) : error_no_memory();
}

static tp_status pass_variable(struct draft *draft, const char *key, const char *item)
{
    const char *value = getenv(item);

    if (strchr(item, '='))
        return error_set(TP_INVALID_ARGUMENT, "%s takes names, not '%s'", key, item);
    return value ? order_add_variable(draft->pool->order, item, value) : TP_OK;
}

static tp_status set_directory(struct draft *draft, const char *key, const char *item)
{
    tp_status status = draft_path(draft, item, &draft->pool->directory);

    if (status != TP_OK)
        return status;
    AUTO(close) int fd = open(draft->pool->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot use the %s %s", key,
                            draft->pool->directory);
    return TP_OK;
}

static tp_status set_user(struct draft *draft, const char *key, const char *item)
{
    return draft_user(key, item, &draft->pool->user);
}

static tp_status set_umask(struct draft *draft, const char *key, const char *item)
{
    unsigned long mask = strtoul(item, NULL, 8);

    if (!*item || item[strspn(item, "01234567")] || mask > ACCESSPERMS)
        return error_set(TP_INVALID_ARGUMENT, "%s takes an octal mask such as 027, not '%s'", key,
                         item);
    draft->pool->order->umask = (uint32_t)mask;
    return TP_OK;
}

static tp_status allow(struct draft *draft, const char *key, const char *item)
{
    (void)key;
    return access_add(&draft->pool->allowed, item);
}

static tp_status set_workers(struct draft *draft, const char *key, const char *item)
{
    return read_count(key, item, TP_MAX_WORKERS, &draft->pool->order->workers);
}

static tp_status set_admission(struct draft *draft, const char *key, const char *item)
{
    return read_count(key, item, TP_MAX_ADMISSION, &draft->pool->order->admission);
}

static tp_status set_tasks_per_worker(struct draft *draft, const char *key, const char *item)
{
    return read_count(key, item, TP_MAX_FIBERS, &draft->pool->order->tasks_per_worker);
}

static tp_status set_run_limit(struct draft *draft, const char *key, const char *item)
{
    int64_t *limit = &draft->pool->run_limit_ms;
    tp_status status = tp_parse_time(key, item, limit);

    if (status == TP_OK && (*limit == 0 || *limit >= UINT32_MAX))
        return error_set(TP_INVALID_ARGUMENT, "%s takes from 1ms to 49d, not '%s'", key, item);
    return status;
}

static tp_status set_grace(struct draft *draft, const char *key, const char *item)
{
    return read_time(key, item, &draft->pool->order->grace_ms);
}

static tp_status set_start_timeout(struct draft *draft, const char *key, const char *item)
{
    uint64_t *timeout = &draft->pool->order->start_timeout_ms;
    tp_status status = read_time(key, item, timeout);

    if (status == TP_OK && *timeout == 0)
        return error_set(TP_INVALID_ARGUMENT, "%s cannot be 0", key);
    return status;
}

static tp_status set_limit(struct draft *draft, const char *key, const char *item)
{
    Control__OpenPool *order = draft->pool->order;
    tp_limits *limits = (tp_limits *)order->limits;
    tp_status status = limits ? TP_OK : tp_limits_new(&limits);

    if (status != TP_OK)
        return status;
    order->limits = &limits->message;
    return tp_limits_set(limits, key, item);
}

struct key pool_key(size_t index)
{
    static const struct key keys[] = {
        {"kind", SHAPE_PLAIN, false, set_kind},
        {"program", SHAPE_TEXT, false, set_file},
        {"module", SHAPE_TEXT, false, set_file},
        {"builtin", SHAPE_PLAIN, false, set_builtin},
        {"arguments", SHAPE_WORDS, false, add_argument},
        {"workers", SHAPE_PLAIN, false, set_workers},
        {"admission", SHAPE_PLAIN, false, set_admission},
        {"tasks-per-worker", SHAPE_PLAIN, false, set_tasks_per_worker},
        {"environment", SHAPE_WORDS, true, set_variable},
        {"pass-environment", SHAPE_NAMES, true, pass_variable},
        {"directory", SHAPE_TEXT, false, set_directory},
        {"umask", SHAPE_PLAIN, false, set_umask},
        {"user", SHAPE_PLAIN, false, set_user},
        {"allow", SHAPE_NAMES, true, allow},
        {"run-limit", SHAPE_PLAIN, false, set_run_limit},
        {"grace", SHAPE_PLAIN, false, set_grace},
        {"start-timeout", SHAPE_PLAIN, false, set_start_timeout},
        {"export", SHAPE_PLAIN, false, nats_set_subject},
        {"remote", SHAPE_PLAIN, false, nats_set_subject},
    };

    if (index < ARRAY_SIZE(keys))
        return keys[index];
    const char *name = tp_limits_name(index - ARRAY_SIZE(keys));
    bool is_path = name && (strcmp(name, "read-only") == 0 || strcmp(name, "writable") == 0);
    return (struct key){name, is_path ? SHAPE_TEXT : SHAPE_PLAIN, is_path, set_limit};
}

/* The rest are for its hosts to say. */
bool pool_key_suits_remote(const char *name)
{
    static const char *const names[] = {"remote", "admission", "allow", "run-limit", "grace"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}
