/* ThreadSanitizer orders threads by addresses, and a local pool's submitter and workers have its
 * lane at different ones. So they name the pool as well. */
#pragma once

#ifdef __SANITIZE_THREAD__
#define HAS_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HAS_THREAD_SANITIZER
#endif
#endif

#ifdef HAS_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define sanitizer_hand_over(pool) ((pool) ? __tsan_release(pool) : (void)0)
#define sanitizer_take_over(pool) ((pool) ? __tsan_acquire(pool) : (void)0)
#else
#define sanitizer_hand_over(pool) ((void)0)
#define sanitizer_take_over(pool) ((void)0)
#endif
