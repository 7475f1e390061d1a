/* swapcontext would set the signal mask at each switch, and take fifteen times as long. A fortified
 * _longjmp refuses another stack, and so would a shadow stack: see Makefile.am. */
#undef _FORTIFY_SOURCE

#include "client/wait/fiber.h"

#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <taskpool/fiber.h>

#include "client/station/current.h"
#include "proto/base/cleanup.h"
#include "proto/base/memory.h"

/* From the bottom: the guard, the stack, the caller's block, and the text of the last error. */
#define GUARD_SIZE ((size_t)1 << 20) /* so that a large frame does not step over it */
#define MAPPING_SIZE (GUARD_SIZE + TP_STACK_SIZE + MEMORY_GRAIN)
#define ERROR_AREA_SIZE 4096
#define FRAMES_OF_A_SWITCH 4096

/* Weak, so that a sanitized program can use a library that is not. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WEAK __attribute__((weak))
WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *stack, size_t size);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **stack, size_t *size);
WEAK void *__tsan_get_current_fiber(void);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_destroy_fiber(void *fiber);
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct fiber *fiber_new(size_t size, void (*start)(struct fiber *fiber))
{
    uint8_t *mapping = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

    if (mapping == MAP_FAILED)
        return NULL;
    /* MAP_STACK says this only since Linux 6.7. It fails where there are no huge pages. */
    (void)madvise(mapping, MAPPING_SIZE, MADV_NOHUGEPAGE);
    if (mprotect(mapping, GUARD_SIZE, PROT_NONE) < 0) {
        (void)munmap(mapping, MAPPING_SIZE);
        return NULL;
    }
    uint8_t *error_area = mapping + MAPPING_SIZE - ERROR_AREA_SIZE;
    struct fiber *fiber = (void *)(error_area - round_up(size, 128));
    *fiber = (struct fiber){.error = {"", (char *)error_area},
                            .start = start,
                            .mapping = mapping,
                            .stack = mapping + GUARD_SIZE,
                            .stack_size = (size_t)((uint8_t *)fiber - mapping) - GUARD_SIZE};
    if (__tsan_create_fiber)
        fiber->sanitizer_state = __tsan_create_fiber(0);
    return fiber;
}

struct fiber *fiber_new_stackless(size_t size)
{
    void *block = aligned_alloc(64, round_up(size, 64));

    return block ? memset(block, 0, size) : NULL;
}

void fiber_free(struct fiber *fiber)
{
    if (!fiber->mapping) {
        free(fiber);
        return;
    }
    if (__tsan_destroy_fiber)
        __tsan_destroy_fiber(fiber->sanitizer_state);
    (void)munmap(fiber->mapping, MAPPING_SIZE);
}

void fiber_init_home(struct fiber *home)
{
    *home = (struct fiber){0};
    if (__tsan_get_current_fiber)
        home->sanitizer_state = __tsan_get_current_fiber();
}

static inline void announce_departure(struct fiber *from, struct fiber *to)
{
    if (!__sanitizer_start_switch_fiber)
        return;
    to->left_behind = from;
    __sanitizer_start_switch_fiber(&from->sanitizer_state, to->stack, to->stack_size);
}

/* This is how we learn where the thread's own stack is. */
static inline void announce_arrival(const struct fiber *fiber)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fiber->sanitizer_state, &fiber->left_behind->stack,
                                        &fiber->left_behind->stack_size);
}

static void begin(void)
{
    struct fiber *fiber = current.fiber;

    announce_arrival(fiber);
    STEAL(fiber->start)(fiber);
}

__attribute__((noinline, no_sanitize("thread", "address"))) static void enter(struct fiber *fiber)
{
    ucontext_t context;

    (void)getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = (void *)fiber->stack, .ss_size = fiber->stack_size};
    context.uc_link = NULL;
    makecontext(&context, begin, 0);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(fiber->sanitizer_state, 0);
    (void)setcontext(&context);
}

tp_status fiber_switch(struct fiber *from, struct fiber *to)
{
    from->task = current.task;
    from->depth = (uintptr_t)__builtin_frame_address(0);
    current = (struct current){.task = to->task, .fiber = to->mapping ? to : NULL};
    error_switch(&from->error, &to->error);
    if (_setjmp(from->registers) != 0) {
        announce_arrival(from);
        return TP_OK;
    }
    announce_departure(from, to);
    if (to->start)
        enter(to);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(to->sanitizer_state, 0);
    _longjmp(to->registers, 1);
}

void fiber_trim(struct fiber *fiber)
{
    size_t unused = fiber->depth - (uintptr_t)fiber->stack;

    if (fiber->depth != 0 && unused > FRAMES_OF_A_SWITCH)
        (void)madvise(fiber->mapping + GUARD_SIZE,
                      (unused - FRAMES_OF_A_SWITCH) & ~(MEMORY_GRAIN - 1), MADV_DONTNEED);
}

bool fiber_guards(const struct fiber *fiber, const void *address)
{
    return (uintptr_t)address - (uintptr_t)fiber->mapping < GUARD_SIZE;
}
