#include "client/station/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/landlock.h"
#include "proto/base/resident.h"
#include "proto/control/confinement.h"

/* Each further arena of malloc's reserves 64 MiB, and they are to take an eighth at most. */
#define ADDRESS_SPACE_PER_ARENA ((uint64_t)512 << 20)

#define LARGEST_RESERVE (UINT64_C(16) << 40)

/* Limits are the whole process's. */
static struct {
    Control__Confinement *orders; /* or NULL */
    int ruleset;
    int statm;
    struct sock_filter *scratch;
    uint64_t n_tasks;
    struct mapping reserve;
} own;

static bool lower_limit(int resource, uint64_t most)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(most, limit.rlim_max);
    return setrlimit(resource, &limit) == 0;
}

static bool lower_limits(const Control__Limits *limits, uint64_t spare_address_space)
{
    return (!limits->open_files || lower_limit(RLIMIT_NOFILE, limits->open_files)) &&
           (!limits->strict || lower_limit(RLIMIT_CORE, 0)) &&
           (!limits->address_space ||
            lower_limit(RLIMIT_AS, limits->address_space + spare_address_space));
}

/* With no new privileges, not even root gets them back by an exec. */
static bool drop_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none) == 0;
}

static bool install_filter(const ProtobufCBinaryData *filter, pid_t pid)
{
    struct sock_fprog program = {(unsigned short)(filter->len / sizeof *own.scratch), own.scratch};

    memcpy(own.scratch, filter->data, filter->len);
    for (size_t i = 0; i < program.len; i++)
        if (own.scratch[i].k == FILTER_OWN_PID)
            own.scratch[i].k = (uint32_t)pid;
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

/* Gives NULL, or with errno set the step that failed. */
static const char *enter(uint64_t spare_address_space)
{
    const Control__Confinement *orders = own.orders;
    pid_t pid = getpid();

    if (!lower_limits(orders->limits, spare_address_space))
        return "lower its resource limits";
    if (orders->n_filters > 0 && !drop_privileges())
        return "give up its privileges";
    if (orders->has_ruleset && syscall(LANDLOCK_ENTER, own.ruleset, 0) < 0)
        return "enter its Landlock ruleset";
    for (size_t i = 0; i < orders->n_filters; i++)
        if (!install_filter(&orders->filters[i], pid))
            return "install its seccomp filter";
    return NULL;
}

/* Landlock and capabilities are each thread's own. */
static tp_status check_single_thread(void)
{
    struct stat threads;

    if (stat("/proc/self/task", &threads) < 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot count the worker's threads");
    if (threads.st_nlink == 3) /* two more than it has entries */
        return TP_OK;
    return error_set(TP_PROVIDER_UNAVAILABLE,
                     "%s has started a thread before tp_worker_main, which would stay outside the "
                     "sandbox: start it later, as from a factory",
                     program_invocation_name);
}

static uint64_t size_of_stacks(uint32_t n_threads)
{
    pthread_attr_t attributes;
    size_t size = 0;

    if (pthread_getattr_default_np(&attributes) == 0) {
        (void)pthread_attr_getstacksize(&attributes, &size);
        (void)pthread_attr_destroy(&attributes);
    }
    return (uint64_t)n_threads * size;
}

static tp_status enter_as_worker(uint32_t n_threads)
{
    const Control__Limits *limits = own.orders->limits;
    tp_status status = own.orders->n_filters > 0 ? check_single_thread() : TP_OK;

    if (status != TP_OK)
        return status;
    if (limits->strict)
        (void)clearenv();
    if (limits->address_space)
        (void)mallopt(M_ARENA_MAX,
                      (int)MIN(1 + limits->address_space / ADDRESS_SPACE_PER_ARENA, 256));
    const char *failed_step = enter(resident_read(own.statm).mapped + size_of_stacks(n_threads));
    if (failed_step)
        return error_system(TP_PROVIDER_UNAVAILABLE, "the worker cannot %s", failed_step);
    /* Whoever holds it can add to it, for every later worker. */
    close_at(&own.ruleset);
    return TP_OK;
}

static Control__Confinement *copy_orders(const Control__Confinement *orders)
{
    AUTO(free) uint8_t *packed = malloc(control__confinement__get_packed_size(orders));

    return packed ? control__confinement__unpack(NULL, control__confinement__pack(orders, packed),
                                                 packed)
                  : NULL;
}

static bool makes_sense(const Control__Confinement *orders)
{
    for (size_t i = 0; i < orders->n_filters; i++)
        if (orders->filters[i].len > BPF_MAXINSNS * sizeof *own.scratch)
            return false;
    return orders->limits && orders->n_exec_key == EXEC_KEY_WORDS;
}

static tp_status reserve_for_lanes(const Control__Assignment *assignment)
{
    struct lane lane;
    tp_status status =
        lane_init(&lane, (struct lane_shape){.admission = TP_MAX_ADMISSION, .number = 1});

    if (status != TP_OK)
        return status;
    size_t size =
        (size_t)MIN((uint64_t)TP_MAX_CLIENTS * lane_mapped_size(&lane, assignment->n_takers),
                    MIN(LARGEST_RESERVE, SIZE_MAX / 4));
    void *bytes = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return error_system(TP_PROVIDER_UNAVAILABLE,
                            "cannot reserve address space for the pool's clients");
    own.reserve = (struct mapping){bytes, size};
    return TP_OK;
}

void confine_reserve(int64_t change)
{
    size_t size = own.reserve.size + (size_t)change;
    void *bytes = own.reserve.bytes && -change < (int64_t)own.reserve.size
                      ? mremap(own.reserve.bytes, own.reserve.size, size, MREMAP_MAYMOVE)
                      : MAP_FAILED;

    if (bytes != MAP_FAILED)
        own.reserve = (struct mapping){bytes, size};
}

tp_status confine_worker(const Control__Assignment *assignment)
{
    const Control__Confinement *orders = assignment->confinement;

    if (!orders)
        return TP_OK;
    if (!makes_sense(orders))
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor's limits make no sense");
    own.orders = copy_orders(orders);
    own.scratch = calloc(BPF_MAXINSNS, sizeof *own.scratch);
    if (!own.orders || !own.scratch)
        return error_no_memory();
    own.ruleset = orders->has_ruleset ? WORKER_RULESET_FD : -1;
    own.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (own.statm < 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot open /proc/self/statm");
    tp_status status = assignment->is_named && orders->limits->address_space
                           ? reserve_for_lanes(assignment)
                           : TP_OK;
    return status != TP_OK || orders->is_for_commands ? status
                                                      : enter_as_worker(assignment->n_takers - 1);
}

/* The ticket is on the desk by now. Pairs with the meter's find_task. */
void confine_before_task(const struct post *post)
{
    if (!limits_are_watched(own.orders->limits))
        return;
    atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load(&post->board->is_metered) == BOARD_METERED)
        return;
    atomic_store(&post->board->is_metered, BOARD_METERED);
    station_ring(post->station->rings_supervisor);
}

/* A worker that a task has left past the memory limit goes too, lest the next be killed for it. */
static bool is_worn_out(void)
{
    const Control__Limits *limits = own.orders->limits;
    uint64_t memory = own.orders->is_for_commands ? 0 : limits->memory;

    if (limits->recycle_after && ++own.n_tasks >= limits->recycle_after)
        return true;
    if (!memory && !limits->recycle_above)
        return false;
    uint64_t size = resident_read(own.statm).anonymous;
    return (memory && size > memory) || (limits->recycle_above && size > limits->recycle_above);
}

void confine_after_task(const struct post *post)
{
    if (!is_worn_out())
        return;
    atomic_store(&post->board->is_worn_out, BOARD_WORN_OUT);
    atomic_store(&post->board->retire, BOARD_RETIRE);
    station_ring(post->station->rings_supervisor);
}

bool confine_command(void)
{
    return !own.orders || !enter(0);
}

const Control__Confinement *confine_orders(void)
{
    return own.orders;
}
