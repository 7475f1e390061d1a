#include "launch.h"

#include <argz.h>
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORKER_MODULE "rxtaskpool_worker"

static char start_directory[PATH_MAX];
static char plugin_file[PATH_MAX];

static struct launch found;
static bool has_library_built_in;
static tp_status outcome;
static char *cause;

/* What the VM's command line said, as lists of glibc's argz. */
struct command {
    char *words;
    size_t size;
    char *directories; /* in which the VM seeks a module */
    size_t directories_size;
    size_t n_arguments;
    bool names_library;
};

void launch_note_directory(void)
{
    Dl_info self;

    if (!getcwd(start_directory, sizeof start_directory))
        start_directory[0] = '\0';
    if (!dladdr(start_directory, &self) || !realpath(self.dli_fname, plugin_file))
        plugin_file[0] = '\0';
}

const char *launch_plugin_file(void)
{
    return plugin_file;
}

/* Another program that embeds the VM would run its own main, and not our module's. */
static tp_status find_vm(void)
{
    static const char *const vms[] = {"rxvm", "rxbvm", "rxvme", "rxbvme"};
    char *path = realpath("/proc/self/exe", NULL);

    if (!path)
        return refuse(TP_PROVIDER_UNAVAILABLE, "cannot find the VM's executable: %m");
    char *name = strrchr(path, '/');
    *name++ = '\0';
    found.vm_directory = path;
    has_library_built_in = name[strlen(name) - 1] == 'e';
    for (size_t i = 0; i < sizeof vms / sizeof *vms; i++)
        if (strcmp(name, vms[i]) == 0)
            return TP_OK;
    return refuse(TP_PROVIDER_UNAVAILABLE,
                  "Rexx workers need a program that is run by rxvm, rxbvm, rxvme or rxbvme, not %s",
                  name);
}

static tp_status read_command(struct command *command)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    AUTO(free) char *word = NULL;
    size_t capacity = 0;
    error_t error = 0;

    if (!file)
        return refuse(TP_PROVIDER_UNAVAILABLE, "cannot read the VM's command line: %m");
    while (error == 0 && getdelim(&word, &capacity, '\0', file) > 0)
        error = argz_add(&command->words, &command->size, word);
    (void)fclose(file);

    size_t most = argz_count(command->words, command->size) + 2;
    found.modules = calloc(most, sizeof *found.modules);
    found.arguments = calloc(most, sizeof *found.arguments);
    return error == 0 && found.modules && found.arguments ? TP_OK : no_memory();
}

/* An absolute path that keeps the file's own name, by which the VM tells a plugin. */
static char *path_of(const char *directory, const char *name, const char *extension)
{
    const char *base = strrchr(name, '/');
    bool has_extension = strchr(base ? base : name, '.') != NULL;
    bool is_relative = name[0] != '/';
    char *path;

    if (asprintf(&path, "%s/%s/%s%s", is_relative && directory[0] != '/' ? start_directory : "",
                 is_relative ? directory : "", name, has_extension ? "" : extension) < 0)
        return NULL;
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static char *seek(const struct command *command, const char *name, const char *extension)
{
    char *path = path_of(".", name, extension);

    for (const char *directory = NULL;
         !path && !strchr(name, '/') &&
         (directory = argz_next(command->directories, command->directories_size, directory));)
        path = path_of(directory, name, extension);
    return path;
}

static bool is_same_file(const char *one, const char *other)
{
    AUTO(free) char *first = realpath(one, NULL);
    AUTO(free) char *second = realpath(other, NULL);

    return first && second && strcmp(first, second) == 0;
}

static tp_status add_module(struct command *command, const char *name)
{
    struct module module = {.file = seek(command, name, ".rxbin")};

    if (!module.file) {
        module.file = seek(command, name, ".rxplugin");
        module.is_plugin = true;
    }
    if (!module.file)
        return refuse(TP_PROVIDER_UNAVAILABLE, "the workers need the module %s, which is not there",
                      name);
    /* A task may open a pool of its own. */
    if (found.n_modules > 0 && is_same_file(module.file, found.modules[0].file)) {
        free(module.file);
        return TP_OK;
    }
    command->names_library |= strcmp(strrchr(module.file, '/'), "/library.rxbin") == 0;
    module.is_ours = is_same_file(module.file, plugin_file);
    /* The VM adds a plugin's extension itself. */
    char *argument =
        strndup(module.file, strlen(module.file) - (module.is_plugin ? strlen(".rxplugin") : 0));
    found.arguments[command->n_arguments++] = module.name = argument;
    found.modules[found.n_modules++] = module;
    return argument ? TP_OK : no_memory();
}

static const char *next_word(const struct command *command, const char *word)
{
    return word ? argz_next(command->words, command->size, word) : NULL;
}

/* Gives the first word after them. */
static const char *read_options(struct command *command)
{
    const char *word = next_word(command, command->words);

    for (; word && word[0] == '-'; word = next_word(command, word)) {
        if (strcasecmp(word, "-l") == 0 && (word = next_word(command, word))) {
            free(command->directories);
            (void)argz_create_sep(word, ';', &command->directories, &command->directories_size);
        } else if (word && strcasecmp(word, "-p") == 0) {
            found.has_vm_plugin = true;
            found.arguments[command->n_arguments++] = word;
            found.arguments[command->n_arguments++] = word = next_word(command, word);
        }
    }
    (void)argz_add(&command->directories, &command->directories_size, found.vm_directory);
    return word;
}

/* Our worker needs all of it, where a linked program has only what it uses itself. */
static tp_status add_library(struct command *command)
{
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/library.rxbin", found.vm_directory);
    if (command->names_library || access(path, R_OK) < 0)
        return TP_OK;

    tp_status status = add_module(command, path);
    if (status == TP_OK && has_library_built_in)
        found.arguments[--command->n_arguments] = NULL;
    return status;
}

static tp_status add_modules(struct command *command)
{
    const char *word = read_options(command);
    char directory[PATH_MAX];
    AUTO(free) char *worker = NULL;

    if (asprintf(&worker, "%s/" WORKER_MODULE,
                 dirname(memcpy(directory, plugin_file, sizeof directory))) < 0) {
        worker = NULL;
        return no_memory();
    }
    tp_status status = add_module(command, worker);
    for (; status == TP_OK && word && word[0] != '-'; word = next_word(command, word))
        status = add_module(command, word);
    return status == TP_OK ? add_library(command) : status;
}

static void find_out(void)
{
    static struct command command; /* the arguments point into it */

    if ((outcome = find_vm()) != TP_OK || (outcome = read_command(&command)) != TP_OK ||
        (outcome = add_modules(&command)) != TP_OK)
        cause = take_cause();
}

tp_status launch_get(const struct launch **launch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    (void)pthread_once(&once, find_out);
    *launch = &found;
    return outcome == TP_OK ? TP_OK : refuse(outcome, "%s", cause ? cause : "out of memory");
}
