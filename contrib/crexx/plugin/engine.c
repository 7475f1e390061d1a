#include "engine.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rxvm.h>

#include "launch.h"

#define VM_LIBRARY "libcrexxsaa.so"
#define FIND(engine, function) \
    ((__typeof__(function) *)dlsym((engine)->copies[0].object, #function))

/* The loader shares an object that has the name or the inode of one that it knows. A copy has an
 * inode of its own, and a path of its own for as long as its descriptor is open. */
struct copy {
    int memory;
    char path[32];
    void *object;
};

struct engine {
    const struct launch *launch;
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

static tp_status make_copy(struct engine *engine, const char *file)
{
    struct copy *copy = &engine->copies[engine->n_copies++];

    copy->memory = memfd_create("rxtaskpool", MFD_CLOEXEC);
    if (copy->memory < 0 || !copy_file(file, copy->memory))
        return refuse(TP_PROVIDER_UNAVAILABLE, "a local pool needs a copy of %s: %m", file);
    (void)snprintf(copy->path, sizeof copy->path, "/proc/self/fd/%d", copy->memory);
    return TP_OK;
}

static tp_status open_copy(struct copy *copy, const char *path, const char *original)
{
    copy->object = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    return copy->object ? TP_OK
                        : refuse(TP_PROVIDER_UNAVAILABLE, "cannot load a copy of %s: %s", original,
                                 dlerror());
}

/* The VM opens each plugin as a file too, and forgets it. Enough pools would use up the limit.
 * This relies on its never closing that file itself. */
static void close_forgotten(const char *plugin, int own)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct stat wanted;
    struct stat found;
    DIR *open_files = stat(plugin, &wanted) == 0 ? opendir("/proc/self/fd") : NULL;

    if (!open_files)
        return;
    (void)pthread_mutex_lock(&lock);
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd != own && fstat(fd, &found) == 0 && found.st_dev == wanted.st_dev &&
            found.st_ino == wanted.st_ino)
            (void)close(fd);
    }
    (void)pthread_mutex_unlock(&lock);
    (void)closedir(open_files);
}

static tp_status load(struct engine *engine, char *name)
{
    return FIND(engine, rxvm_load)(engine->vm, name)
               ? TP_OK
               : refuse(TP_PROVIDER_UNAVAILABLE, "the VM cannot load %s", name);
}

/* The VM knows a plugin by its extension, so for a moment the copy gets a link that has one. That
 * is the loader's name for it too, since a plugin that cannot be unloaded outlasts its descriptor.
 */
static tp_status load_by_link(struct engine *engine, struct copy *copy, const char *original)
{
    const char *parent = secure_getenv("TMPDIR");
    char directory[PATH_MAX];
    char name[sizeof directory + sizeof "/copy"];
    char link[sizeof name + sizeof ".rxplugin"];

    if (!parent || parent[0] != '/')
        parent = P_tmpdir;
    (void)snprintf(directory, sizeof directory, "%s/rxtaskpool-XXXXXX", parent);
    if (!mkdtemp(directory))
        return refuse(TP_PROVIDER_UNAVAILABLE, "a local pool needs a directory in %s: %m", parent);
    (void)snprintf(name, sizeof name, "%s/copy", directory);
    (void)snprintf(link, sizeof link, "%s.rxplugin", name);
    tp_status status = symlink(copy->path, link) == 0
                           ? open_copy(copy, link, original)
                           : refuse(TP_PROVIDER_UNAVAILABLE, "cannot make %s: %m", link);
    /* The VM never lets go of a plugin, so its hold is given up here. */
    if (status == TP_OK && (status = load(engine, name)) == TP_OK)
        (void)dlclose(copy->object);
    close_forgotten(link, copy->memory);
    (void)unlink(link);
    (void)rmdir(directory);
    return status;
}

static tp_status load_module(struct engine *engine, const struct module *module)
{
    struct copy *copy = &engine->copies[engine->n_copies];
    tp_status status;

    if (module->is_plugin && !module->is_ours) {
        status = make_copy(engine, module->file);
        return status == TP_OK ? load_by_link(engine, copy, module->file) : status;
    }
    status = load(engine, module->name);
    if (module->is_plugin)
        close_forgotten(module->file, -1);
    return status;
}

static tp_status load_vm(struct engine *engine)
{
    const struct launch *launch = engine->launch;
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/" VM_LIBRARY, launch->vm_directory);
    tp_status status = make_copy(engine, path);
    if (status != TP_OK ||
        (status = open_copy(&engine->copies[0], engine->copies[0].path, path)) != TP_OK)
        return status;
    if (!FIND(engine, rxvm_create) || !(engine->vm = FIND(engine, rxvm_create)()))
        return refuse(TP_PROVIDER_UNAVAILABLE, "%s makes no VM", path);
    for (size_t i = 0; i < launch->n_modules && status == TP_OK; i++)
        status = load_module(engine, &launch->modules[i]);
    return status;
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
    return engine->copies ? load_vm(engine) : no_memory();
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
    while (engine->n_copies > 0) {
        const struct copy *copy = &engine->copies[--engine->n_copies];
        if (copy->object)
            (void)dlclose(copy->object);
        close_at(&copy->memory);
    }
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
