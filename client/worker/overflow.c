#include "client/worker/overflow.h"

#include <stdlib.h>

#include "client/station/context.h"
#include "client/station/current.h"
#include "client/wait/fiber.h"

/* A handler has no other way to them. */
static const struct chair *reporter;
static struct sigaction earlier;

static void on_fault(int signal, siginfo_t *info, void *machine)
{
    bool is_fault = info->si_code > 0;

    if (is_fault && current.fiber && fiber_guards(current.fiber, info->si_addr)) {
        bool is_ours = current.task && current.task->post->station == reporter->station;
        atomic_store(&reporter->board->overflowed_ticket, is_ours ? current.task->taken.ticket : 0);
        atomic_store(&reporter->board->has_overflowed, BOARD_OVERFLOWED);
    }
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
        (void)sigaction(signal, &earlier, NULL);
        if (!is_fault)
            (void)raise(signal);
    } else if (earlier.sa_flags & SA_SIGINFO) {
        earlier.sa_sigaction(signal, info, machine);
    } else {
        earlier.sa_handler(signal);
    }
}

static void install_handler(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    (void)sigaction(SIGSEGV, &action, &earlier);
}

void overflow_report_to(const struct chair *chair)
{
    reporter = chair;
}

void overflow_watch(stack_t *signal_stack)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    stack_t present;

    if (!reporter)
        return;
    (void)pthread_once(&once, install_handler);
    if (sigaltstack(NULL, &present) == 0 && !(present.ss_flags & SS_DISABLE))
        return;
    signal_stack->ss_size = (size_t)sysconf(_SC_SIGSTKSZ) + MEMORY_GRAIN;
    signal_stack->ss_sp = malloc(signal_stack->ss_size);
    if (signal_stack->ss_sp)
        (void)sigaltstack(signal_stack, NULL);
}

void overflow_unwatch(stack_t *signal_stack)
{
    if (!signal_stack->ss_sp)
        return;
    (void)sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(signal_stack->ss_sp);
    signal_stack->ss_sp = NULL;
}
