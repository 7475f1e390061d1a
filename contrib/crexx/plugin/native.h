/* The procedures that the class library calls, and their way to the VM's registers.
 *
 * Texts cross as binaries, which may hold a NUL. Arrays never cross: after every native call the VM
 * checks what it was given, in a time that grows with the square of its members. */
#pragma once

#include <taskpool.h>

#define UNUSED __attribute__((unused))
#define EXPORTED __attribute__((visibility("default")))
#define AUTO(destructor) __attribute__((cleanup(destructor##_at)))

/* One of the VM's registers. */
typedef void *slot;

struct native {
    struct native *next;
    void (*call)(intmax_t n_arguments, slot *arguments, slot result, slot signal);
    char *name;
    char *type;
    char *parameters;
};

/* Defines `_name` in the plugin's namespace. Any status but TP_OK raises CHANNEL_ERROR. */
#define NATIVE(name, type, parameters)                                                  \
    static tp_status native_##name(slot *arg, slot result);                             \
    static void call_##name(UNUSED intmax_t count, slot *arg, slot result, slot signal) \
    {                                                                                   \
        native_conclude(native_##name(arg, result), result, signal);                    \
    }                                                                                   \
    __attribute__((constructor)) static void add_##name(void)                           \
    {                                                                                   \
        static struct native native = {NULL, call_##name, "_rxtaskpool._" #name, type,  \
                                       parameters};                                     \
        native_add(&native);                                                            \
    }                                                                                   \
    static tp_status native_##name(UNUSED slot *arg, UNUSED slot result)

/* Among the parameters: the object that a member is called on, and the one that it fills. */
#define SELF(class) "expose object=" CLASS(class)
#define INTO(class) "expose made=" CLASS(class)
#define CLASS(name) ".rxtaskpool.." #name

void native_add(struct native *native);
void native_conclude(tp_status status, slot result, slot signal);

/* For a failure that is the plugin's own, of which tp_last_error knows nothing. */
void note_refusal(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define refuse(status, ...) (note_refusal(__VA_ARGS__), (tp_status)(status))
#define no_memory() refuse(TP_RESOURCE_EXHAUSTED, "out of memory")

/* The cause of the failure that has just been given, whoever gave it. It goes to free(). */
char *take_cause(void);

struct bytes {
    const char *at;
    size_t size;
};

int64_t get_integer(slot from);
double get_float(slot from);
struct bytes get_bytes(slot from);

/* A count or an offset, from 0 to `most`. */
tp_status get_size(slot from, const char *what, size_t most, size_t *size);

/* A text with no NUL in it. It goes to free(). */
tp_status get_name(slot from, const char *what, char **name);

tp_status set_integer(slot into, int64_t number);
tp_status set_float(slot into, double number);
tp_status set_bytes(slot into, const void *bytes, size_t size);
tp_status set_text(slot into, const char *text);

/* The handle that an object stands for, or NULL; see handle.h. Setting it takes over a hold. */
struct handle *get_handle(slot from);
tp_status set_handle(slot into, struct handle *handle);

void free_at(void *at);
