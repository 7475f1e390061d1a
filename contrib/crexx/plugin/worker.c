/* What the worker's module calls, and .taskcontext. */
#include "worker.h"

#include <argz.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "engine.h"
#include "instances.h"
#include "value.h"

enum {
    RETIRED = -1
};

static _Thread_local struct {
    tp_worker *worker;
    const tp_job *job;
    char *targets; /* as glibc's argz */
    size_t targets_size;
} self;

tp_status get_runtime(tp_runtime **runtime)
{
    static tp_runtime *own; /* only the controller's thread is ever outside a task */

    if (self.job)
        return tp_context_runtime(self.job->context, runtime);

    tp_status status = own ? TP_OK : tp_runtime_open(NULL, &own);
    *runtime = own;
    return status;
}

static tp_status get_job(const tp_job **job)
{
    *job = self.job;
    return *job ? TP_OK : refuse(TP_INVALID_ARGUMENT, "there is a context only in a running task");
}

tp_status get_context(tp_context **context)
{
    const tp_job *job;
    tp_status status = get_job(&job);

    if (status == TP_OK)
        *context = job->context;
    return status;
}

static tp_status finish(int error_code, const tp_value *result)
{
    tp_status status = tp_worker_finish(self.worker, error_code, result);

    self.job = NULL;
    handles_unpin_all();
    return status;
}

/* False once the worker has been retired. A VM that will not start fails one task. */
static bool serve_on_one_vm(void)
{
    tp_status status = engine_run();
    AUTO(free) char *cause = status == TP_OK ? NULL : take_cause();

    instances_clear();
    values_end();
    if (!self.job && tp_worker_take(self.worker, &self.job) != TP_OK)
        return false;
    (void)tp_context_fail(self.job->context, "%s", cause ? cause : "the task ended its VM");
    (void)finish(TP_CODE_FAILED, NULL);
    return true;
}

void worker_serve_on_thread(tp_worker *worker, UNUSED void *unused)
{
    self.worker = worker;
    while (serve_on_one_vm())
        continue;
}

NATIVE(list_target, ".void", "name=.binary")
{
    AUTO(free) char *name = NULL;

    if (self.worker)
        return TP_OK;
    tp_status status = get_name(arg[0], "a target's name", &name);
    return status != TP_OK || argz_add(&self.targets, &self.targets_size, name) == 0 ? status
                                                                                     : no_memory();
}

/* Not before the VM is gone, whose objects may still use the worker's runtime. */
static void close_worker(void)
{
    (void)tp_worker_close(self.worker);
}

/* A thread's VM has its worker from the start. */
NATIVE(enlist, ".void", "")
{
    if (self.worker)
        return TP_OK;

    AUTO(free)
    char **names = calloc(argz_count(self.targets, self.targets_size) + 1, sizeof *names);
    if (!names)
        return no_memory();
    argz_extract(self.targets, self.targets_size, names);
    /* To catch ERROR the VM has taken SIGILL, and would meet an illegal instruction for ever. */
    (void)signal(SIGILL, SIG_DFL);

    tp_pull_options options = {.size = sizeof options,
                               .targets = (const char *const *)names,
                               .serve = worker_serve_on_thread};
    (void)atexit(close_worker);
    return tp_worker_open(&options, &self.worker);
}

/* Gives the place of the task's instance, 0 if that is yet to be made, or RETIRED. */
NATIVE(take, ".int", INTO(channelvalue))
{
    tp_status status = tp_worker_take(self.worker, &self.job);

    if (status == TP_SHUTTING_DOWN)
        return set_integer(result, RETIRED);
    /* A task may keep its request, and the library's is gone when it ends. */
    if (status != TP_OK ||
        (status = SET_NEW_VALUE(arg[0], tp_value_copy, self.job->request)) != TP_OK)
        return status;
    return set_integer(result,
                       (int64_t)instances_find(self.job->target, self.job->factory_arguments));
}

/* Gives the target's name, and sets the factory arguments. */
NATIVE(target, ".binary", INTO(channelvalue))
{
    const tp_job *job;
    tp_status status = get_job(&job);

    if (status == TP_OK)
        status = SET_NEW_VALUE(arg[0], tp_value_copy, job->factory_arguments);
    return status == TP_OK ? set_text(result, job->target) : status;
}

NATIVE(place_instance, ".int", "")
{
    const tp_job *job;
    size_t place;
    tp_status status = get_job(&job);

    if (status == TP_OK)
        status = instances_add(job->target, job->factory_arguments, &place);
    return status == TP_OK ? set_integer(result, (int64_t)place) : status;
}

NATIVE(succeed, ".void", "answer=" CLASS(channelvalue))
{
    return finish(0, get_optional_value(arg[0]));
}

/* With no message, it has the library's. Gives 0 if there is no task to fail. */
NATIVE(fail, ".int", "code=.int,message=.binary")
{
    struct bytes message = get_bytes(arg[1]);

    if (!self.job)
        return set_integer(result, 0);
    if (message.size > 0)
        (void)tp_context_fail(self.job->context, "%.*s", (int)MIN(message.size, INT_MAX),
                              message.at);
    tp_status status = finish((int)get_integer(arg[0]), NULL);
    return status == TP_OK ? set_integer(result, 1) : status;
}

NATIVE(timeout_remaining, ".int", "")
{
    tp_context *context;
    tp_status status = get_context(&context);

    return status == TP_OK ? set_integer(result, tp_context_timeout_remaining(context)) : status;
}

NATIVE(cancellation_requested, ".int", "")
{
    tp_context *context;
    tp_status status = get_context(&context);

    return status == TP_OK ? set_integer(result, tp_context_cancellation_requested(context))
                           : status;
}

NATIVE(trace_identity, ".binary", "")
{
    tp_context *context;
    tp_status status = get_context(&context);

    return status == TP_OK ? set_text(result, tp_context_trace_identity(context)) : status;
}

NATIVE(keep, ".void", "shared=" CLASS(channelvalue))
{
    tp_context *context;
    tp_status status = get_context(&context);

    return status == TP_OK ? tp_context_keep(context, get_value(arg[0])) : status;
}
