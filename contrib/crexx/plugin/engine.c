#include "engine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <rxvm.h>

#include "launch.h"

#define VM_LIBRARY "libcrexxsaa.so"
#define FIND(engine, function) \
    ((__typeof__(function) *)dlsym((engine)->copies[0].object, #function))

struct copy {
    char *path;
    void *object;
};

struct engine {
    const struct launch *launch;
    char *directory;     /* of links to the copies, while they are being loaded */
    struct copy *copies; /* the VM's library, and then plugins */
    size_t n_copies;
    struct rxvm_context *vm;
};

/* A copy of the VM calls these in place of its own, and so leaves the process's signals to the
 * controller's. Its handlers would outlast it, too. */
EXPORTED int enable_interrupt(int signal);
EXPORTED int ignore_interrupt(int signal);

int enable_interrupt(UNUSED int signal)
{
    return 0;
}

int ignore_interrupt(UNUSED int signal)
{
    return 0;
}

static void close_at(const int *fd)
{
    if (*fd >= 0)
        (void)close(*fd);
}

static bool copy_file(const char *from, int into)
{
    AUTO(close) int original = open(from, O_RDONLY | O_CLOEXEC);
    ssize_t count = -1;

    while (original >= 0 && (count = sendfile(into, original, NULL, INT_MAX)) > 0)
        continue;
    return count == 0;
}

/* The loader shares an object that has the name or the inode of one that it knows. */
static tp_status load_copy(struct engine *engine, const char *file)
{
    AUTO(close) int memory = memfd_create("rxtaskpool", MFD_CLOEXEC);
    struct copy *copy = &engine->copies[engine->n_copies];
    char descriptor[32];

    if (asprintf(&copy->path, "%s/%zu.rxplugin", engine->directory, engine->n_copies) < 0)
        return no_memory();
    engine->n_copies++;
    (void)snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", memory);
    if (memory < 0 || !copy_file(file, memory) || symlink(descriptor, copy->path) < 0)
        return refuse(TP_PROVIDER_UNAVAILABLE, "a local pool needs a copy of %s: %m", file);
    copy->object = dlopen(copy->path, RTLD_LAZY | RTLD_LOCAL);
    if (!copy->object)
        return refuse(TP_PROVIDER_UNAVAILABLE, "cannot load a copy of %s: %s", file, dlerror());
    /* From now on the loader knows it by name, but the VM also wants the file to be there. */
    if (unlink(copy->path) < 0 || symlink(file, copy->path) < 0)
        return refuse(TP_PROVIDER_UNAVAILABLE, "cannot make %s: %m", copy->path);
    return TP_OK;
}

static tp_status load(struct engine *engine, char *name)
{
    return FIND(engine, rxvm_load)(engine->vm, name)
               ? TP_OK
               : refuse(TP_PROVIDER_UNAVAILABLE, "the VM cannot load %s", name);
}

static tp_status load_module(struct engine *engine, const struct module *module)
{
    if (!module->is_plugin || module->is_ours)
        return load(engine, module->name);

    tp_status status = load_copy(engine, module->file);
    if (status != TP_OK)
        return status;
    const struct copy *copy = &engine->copies[engine->n_copies - 1];
    AUTO(free) char *name = strndup(copy->path, strlen(copy->path) - strlen(".rxplugin"));
    if (!name)
        return no_memory();
    /* The VM never lets go of a plugin, so its hold is given up here. */
    if ((status = load(engine, name)) == TP_OK)
        (void)dlclose(copy->object);
    return status;
}

static tp_status load_vm(struct engine *engine)
{
    const struct launch *launch = engine->launch;
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/" VM_LIBRARY, launch->vm_directory);
    tp_status status = load_copy(engine, path);
    if (status != TP_OK)
        return status;
    if (!FIND(engine, rxvm_create) || !(engine->vm = FIND(engine, rxvm_create)()))
        return refuse(TP_PROVIDER_UNAVAILABLE, "%s makes no VM", path);
    for (size_t i = 0; i < launch->n_modules && status == TP_OK; i++)
        status = load_module(engine, &launch->modules[i]);
    (void)snprintf(path, sizeof path, "%s/library.rxbin", launch->vm_directory);
    return status == TP_OK && launch->has_library_built_in ? load(engine, path) : status;
}

static tp_status make_directory(struct engine *engine)
{
    const char *parent = secure_getenv("TMPDIR");

    if (!parent || parent[0] != '/')
        parent = P_tmpdir;
    if (asprintf(&engine->directory, "%s/rxtaskpool-XXXXXX", parent) < 0)
        return no_memory();
    if (mkdtemp(engine->directory))
        return TP_OK;
    note_refusal("a local pool needs a directory in %s: %m", parent);
    free(engine->directory);
    return TP_PROVIDER_UNAVAILABLE;
}

static void remove_directory(struct engine *engine)
{
    for (size_t i = 0; i < engine->n_copies; i++) {
        (void)unlink(engine->copies[i].path);
        free(engine->copies[i].path);
    }
    (void)rmdir(engine->directory);
    free(engine->directory);
}

static tp_status engine_open(struct engine *engine)
{
    tp_status status = launch_get(&engine->launch);

    if (status != TP_OK)
        return status;
    if (engine->launch->has_vm_plugin)
        return refuse(TP_PROVIDER_UNAVAILABLE, "a local pool cannot have the VM's option -p");
    /* For the two functions above to be found. */
    if (!dlopen(launch_plugin_file(), RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL))
        return refuse(TP_PROVIDER_UNAVAILABLE, "%s has been replaced", launch_plugin_file());
    engine->copies = calloc(engine->launch->n_modules + 1, sizeof *engine->copies);
    if ((status = engine->copies ? make_directory(engine) : no_memory()) != TP_OK)
        return status;
    status = load_vm(engine);
    remove_directory(engine);
    return status;
}

static void engine_close(struct engine *engine)
{
    if (engine->vm) {
        void (*clear_factories)(void) =
            dlsym(engine->copies[0].object, "clear_rxvmplugin_factories");
        FIND(engine, rxvm_destroy)(engine->vm);
        if (clear_factories)
            clear_factories();
    }
    while (engine->n_copies > 0)
        if (engine->copies[--engine->n_copies].object)
            (void)dlclose(engine->copies[engine->n_copies].object);
    free(engine->copies);
}

tp_status engine_check(void)
{
    struct engine engine = {0};
    tp_status status = engine_open(&engine);

    engine_close(&engine);
    return status;
}

tp_status engine_run(void)
{
    struct engine engine = {0};
    tp_status status = engine_open(&engine);

    if (status == TP_OK)
        (void)FIND(&engine, rxvm_run)(engine.vm, 0, NULL);
    engine_close(&engine);
    return status;
}
