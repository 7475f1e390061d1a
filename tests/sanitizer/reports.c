/* Linked into every program of a sanitized build. Whatever a sanitizer says, in any process, also
 * goes to the file REPORTS, so it fails the run even where a test expects that process to die.
 *
 * The options are built in, as a worker may have no environment. The file is mapped at the start,
 * as a process may later have no descriptor left, be in a sandbox or be another user's. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/* The script `run` gives both. */
#ifndef REPORTS
#define REPORTS "reports"
#define REPORTS_SIZE 4096
#endif

/* Signals keep their default actions, which the tests of crashes expect. */
#define COMMON_OPTIONS \
    "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0:allocator_may_return_null=1:"

static struct {
    _Atomic uint32_t size;
    char text[REPORTS_SIZE - sizeof(uint32_t)];
} *reports = MAP_FAILED;

/* Only in programs that have the system tests' harness. */
extern __attribute__((weak)) const char is_worker_process;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__asan_default_options(void)
{
    return COMMON_OPTIONS "quarantine_size_mb=16:malloc_context_size=8";
}

const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

/* A forked child may open a runtime of its own. ThreadSanitizer then checks nothing there. */
const char *__tsan_default_options(void)
{
    return COMMON_OPTIONS "atexit_sleep_ms=0:die_after_fork=0";
}

/* The harness frees nothing that lasts as long as a test. And the search for leaks traces its own
 * process, which a sandbox or a change of user forbids. */
int __lsan_is_turned_off(void)
{
    return &is_worker_process || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
           prctl(PR_GET_DUMPABLE) != 1;
}

/* Until then it cannot be written, as some tests overwrite all shared memory that can. */
void __sanitizer_on_print(const char *text)
{
    if (reports == MAP_FAILED || mprotect(reports, sizeof *reports, PROT_READ | PROT_WRITE) < 0)
        return;
    uint32_t size = 0;
    while (text[size])
        size++;
    for (uint32_t at = atomic_fetch_add(&reports->size, size); *text && at < sizeof reports->text;)
        reports->text[at++] = *text++;
}

/* Older runtimes let a child be forked while another thread holds their allocator's lock. */
#if __clang_major__ < 18
__attribute__((weak)) void _ZN6__asan18asan_mz_force_lockEv(void);
__attribute__((weak)) void _ZN6__asan20asan_mz_force_unlockEv(void);

__attribute__((constructor(101))) static void lock_allocator_across_forks(void)
{
    void (*lock)(void) = _ZN6__asan18asan_mz_force_lockEv;
    void (*unlock)(void) = _ZN6__asan20asan_mz_force_unlockEv;
    Dl_info self;
    Dl_info runtime;

    /* Libraries have this file too, and the lock is not recursive. */
    if (lock && dladdr(&reports, &self) && dladdr(lock, &runtime) &&
        self.dli_fbase == runtime.dli_fbase)
        (void)pthread_atfork(lock, unlock, unlock);
}
#endif
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* If a second kind of signal comes as ThreadSanitizer begins to deliver the first, it leaves all of
 * them blocked for good. LLVM mended that only in 2025, so the daemon goes without its tick. */
#ifdef SANITIZER_thread
int setitimer(__itimer_which_t which, const struct itimerval *time, struct itimerval *former)
{
    if (strcmp(program_invocation_short_name, "taskpoold") == 0)
        return 0;
    return (int)syscall(SYS_setitimer, which, time, former);
}
#endif

__attribute__((constructor(101))) static void map_reports(void)
{
    int file = open(REPORTS, O_RDWR | O_CLOEXEC);

    if (file >= 0) {
        reports = mmap(NULL, sizeof *reports, PROT_NONE, MAP_SHARED, file, 0);
        (void)close(file);
    }
}
