/* All that knows RXPA, the VM's interface for plugins. */
#include "native.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUILD_DLL
#include <crexxpa.h>

#include "handle.h"
#include "launch.h"

enum {
    LARGE_SIZE = 128 * 1024,
    LARGEST_ON_HEAP = 2 * TP_MAX_DOCUMENT_SIZE,
};

static struct native *natives;
static _Thread_local char *refusal;

void native_add(struct native *native)
{
    native->next = natives;
    natives = native;
}

/* Each VM that loads the plugin calls this. The helpers that we use keep no state, so those of the
 * first serve the VMs of a local pool too, and outlast them. */
EXPORTED void _initfuncs(rxpa_initctxptr vm); /* NOLINT(bugprone-reserved-identifier) */
void _initfuncs(rxpa_initctxptr vm)
{
    if (!_rxpa_context->addfunc) {
        *_rxpa_context = *vm;
        launch_note_directory();
    }
    for (const struct native *native = natives; native; native = native->next)
        vm->addfunc(native->call, native->name, "b", native->type, native->parameters);
}

void note_refusal(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    free(refusal);
    refusal = size < 0 ? NULL : text;
}

char *take_cause(void)
{
    char *cause = refusal ? refusal : strdup(tp_last_error());

    refusal = NULL;
    return cause;
}

/* The VM drops the message of a signal that it has a number for. Any other text it raises as OTHER,
 * with that text. */
void native_conclude(tp_status status, slot result, slot signal)
{
    /* A register keeps the members of what it last held, and the VM would check them all. */
    SETNUMATTRS(result, 0);
    SETINT(signal, SIGNAL_NONE);
    if (status == TP_OK) {
        SETSTRING(signal, "");
        return;
    }

    AUTO(free) char *cause = take_cause();
    char *message;
    if (asprintf(&message, "CHANNEL_ERROR: %s status=%d", cause ? cause : "", (int)status) < 0) {
        SETSTRING(signal, "CHANNEL_ERROR: out of memory status=8");
        return;
    }
    SETSTRING(signal, message);
    free(message);
}

int64_t get_integer(slot from)
{
    return GETINT(from);
}

double get_float(slot from)
{
    return GETFLOAT(from);
}

/* These are the thresholds to which glibc would rise by itself, after the largest of blocks. */
static void keep_heap_warm(void)
{
    (void)mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
    (void)mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_ON_HEAP);
}

/* The VM frees a binary at every assignment. Giving its pages back to the kernel each time takes
 * longer than all the copying. */
static void note_size(size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (size >= LARGE_SIZE)
        (void)pthread_once(&once, keep_heap_warm);
}

struct bytes get_bytes(slot from)
{
    size_t size;
    const char *at = GETNATIVEPAYLOAD(from, &size, NULL, NULL);

    note_size(size);
    return (struct bytes){at ? at : "", size};
}

tp_status get_size(slot from, const char *what, size_t most, size_t *size)
{
    int64_t number = get_integer(from);

    if (number < 0)
        return refuse(TP_INVALID_ARGUMENT, "%s cannot be %" PRId64, what, number);
    if ((uint64_t)number > most)
        return refuse(TP_INVALID_ARGUMENT, "%s is at most %zu, not %" PRId64, what, most, number);
    *size = (size_t)number;
    return TP_OK;
}

tp_status get_name(slot from, const char *what, char **name)
{
    struct bytes text = get_bytes(from);

    if (memchr(text.at, '\0', text.size))
        return refuse(TP_INVALID_ARGUMENT, "%s holds a NUL", what);
    *name = strndup(text.at, text.size);
    return *name ? TP_OK : no_memory();
}

tp_status set_integer(slot into, int64_t number)
{
    SETINT(into, number);
    return TP_OK;
}

tp_status set_float(slot into, double number)
{
    SETFLOAT(into, number);
    return TP_OK;
}

tp_status set_bytes(slot into, const void *bytes, size_t size)
{
    note_size(size);
    return SETNATIVEPAYLOAD(into, bytes, size, NULL, 0) == 0 ? TP_OK : no_memory();
}

tp_status set_text(slot into, const char *text)
{
    return set_bytes(into, text, strlen(text));
}

static void copy_handle(slot into, slot from)
{
    (void)set_handle(into, handle_hold(get_handle(from)));
}

static void drop_handle(slot from)
{
    handle_drop(get_handle(from));
}

static const rxpa_native_payload_ops handle_ops = {"rxtaskpool", copy_handle, drop_handle};

struct handle *get_handle(slot from)
{
    const rxpa_native_payload_ops *ops;
    size_t size;
    struct handle **payload = GETNATIVEPAYLOAD(from, &size, &ops, NULL);

    return ops == &handle_ops && size == sizeof *payload ? *payload : NULL;
}

tp_status set_handle(slot into, struct handle *handle)
{
    if (SETNATIVEPAYLOAD(into, &handle, sizeof handle, &handle_ops, 0) == 0)
        return TP_OK;
    handle_drop(handle);
    return no_memory();
}

void free_at(void *at)
{
    free(*(void **)at);
}
