/* How to start this program again as a worker: the same VM with the same modules, behind one of
 * ours whose main procedure serves, so that the program's own is never run. */
#pragma once

#include "native.h"

struct module {
    char *file; /* an absolute path */
    char *name; /* the same, as the VM takes it */
    bool is_plugin;
    bool is_ours;
};

struct launch {
    struct module *modules; /* the worker's comes first */
    size_t n_modules;
    const char **arguments; /* for the VM's executable, ended by NULL */
    char *vm_directory;
    bool has_vm_plugin;
};

/* The modules were named from the directory in which the program started. */
void launch_note_directory(void);

/* TP_PROVIDER_UNAVAILABLE if the program is not run by one of cREXX's own VMs. */
tp_status launch_get(const struct launch **launch);

/* The plugin's own file. */
const char *launch_plugin_file(void);
