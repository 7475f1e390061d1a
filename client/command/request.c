/* A request is a record of a few numbers and `strings`: the directory, the arguments and the
 * environment, back to back and each with its NUL. */
#include "client/command/request.h"

#include <string.h>
#include <sys/stat.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"

DEFINE_CLEANUP(tp_builder *, tp_builder_free)

/* Adds the bytes that `list` takes to `*size`, and gives its length. */
static size_t measure(const char *const *list, size_t *size)
{
    size_t count = 0;

    for (; list[count]; count++)
        *size += strlen(list[count]) + 1;
    return count;
}

static char *pack(char *at, const char *const *list)
{
    for (; *list; list++)
        at = stpcpy(at, *list) + 1;
    return at;
}

static void add_integer(tp_builder *builder, const char *name, int64_t number)
{
    tp_builder_field(builder, name);
    tp_builder_integer(builder, number);
}

tp_status command_request_encode(const struct command_request *request, tp_value **value)
{
    size_t size = strlen(request->directory) + 1;
    size_t argument_count = measure(request->arguments, &size);
    size_t variable_count = measure(request->environment, &size);
    AUTO(free) char *strings = malloc(size);
    AUTO(tp_builder_free) tp_builder *builder = NULL;

    if (!strings || tp_builder_new(&builder) != TP_OK)
        return error_no_memory();
    pack(pack(stpcpy(strings, request->directory) + 1, request->arguments), request->environment);

    tp_builder_begin_record(builder, "taskpool.command", 1);
    add_integer(builder, "arguments", (int64_t)argument_count);
    add_integer(builder, "descriptorSet", request->descriptor_set);
    add_integer(builder, "group", request->group);
    add_integer(builder, "pidNamespace", (int64_t)request->pid_namespace);
    tp_builder_field(builder, "strings");
    tp_builder_binary(builder, strings, size);
    add_integer(builder, "umask", request->umask);
    add_integer(builder, "variables", (int64_t)variable_count);
    tp_builder_end(builder);
    return tp_builder_finish(builder, value);
}

struct fields {
    const void *strings;
    size_t size;
    int64_t arguments;
    int64_t variables;
    int64_t umask;
    int64_t descriptor_set;
    int64_t group;
    int64_t pid_namespace;
};

static bool read_integer(const tp_value *record, const char *name, int64_t least, int64_t most,
                         int64_t *number)
{
    const tp_value *field;

    return tp_value_field(record, name, &field) == TP_OK &&
           tp_value_as_integer(field, number) == TP_OK && *number >= least && *number <= most;
}

static bool read_fields(const tp_value *record, struct fields *fields)
{
    const tp_value *strings;

    return tp_value_field(record, "strings", &strings) == TP_OK &&
           tp_value_as_binary(strings, &fields->strings, &fields->size) == TP_OK &&
           read_integer(record, "arguments", 1, (int64_t)fields->size, &fields->arguments) &&
           read_integer(record, "variables", 0, (int64_t)fields->size, &fields->variables) &&
           read_integer(record, "umask", 0, ACCESSPERMS, &fields->umask) &&
           read_integer(record, "descriptorSet", 0, UINT32_MAX, &fields->descriptor_set) &&
           read_integer(record, "group", 0, INT32_MAX, &fields->group) &&
           read_integer(record, "pidNamespace", INT64_MIN, INT64_MAX, &fields->pid_namespace);
}

/* Points `list` at the next `count` strings and moves past them; false if there are fewer. */
static bool unpack(const char **at, const char *end, const char **list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *terminator = memchr(*at, '\0', (size_t)(end - *at));

        if (!terminator)
            return false;
        list[i] = *at;
        *at = terminator + 1;
    }
    return true;
}

static tp_status refuse_request(void)
{
    return error_literal(TP_INVALID_ARGUMENT,
                         "a pool of commands takes its tasks from tp_scope_submit_command");
}

tp_status command_request_decode(const tp_value *value, struct command_request **request)
{
    struct fields fields;

    /* The first look at a record's fields needs memory. */
    if (tp_value_field(value, "strings", &(const tp_value *){NULL}) == TP_RESOURCE_EXHAUSTED)
        return TP_RESOURCE_EXHAUSTED;
    if (!read_fields(value, &fields))
        return refuse_request();

    size_t pointer_count = (size_t)(fields.arguments + 1 + fields.variables + 1);
    AUTO(free) struct command_request *block = NULL;

    block = calloc(1, sizeof *block + pointer_count * sizeof(char *) + fields.size);
    if (!block)
        return error_no_memory();

    const char **arguments = (const char **)(block + 1);
    const char **environment = arguments + fields.arguments + 1;
    const char *at = memcpy(arguments + pointer_count, fields.strings, fields.size);
    const char *end = at + fields.size;

    if (!unpack(&at, end, &block->directory, 1) ||
        !unpack(&at, end, arguments, (size_t)fields.arguments) ||
        !unpack(&at, end, environment, (size_t)fields.variables))
        return refuse_request();
    block->arguments = arguments;
    block->environment = environment;
    block->umask = (mode_t)fields.umask;
    block->descriptor_set = (uint32_t)fields.descriptor_set;
    block->group = (pid_t)fields.group;
    block->pid_namespace = (uint64_t)fields.pid_namespace;
    *request = STEAL(block);
    return TP_OK;
}

uint64_t own_pid_namespace(void)
{
    struct stat status;

    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
