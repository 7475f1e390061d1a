/* A trial has one histogram of times, exact to 0.1%. */
#pragma once

#include <stdint.h>

uint64_t now_ns(void);
void sleep_ms(long milliseconds);

void record_time(uint64_t ns);

/* Warms up, and then records the time of each `step` for `seconds`. Each time includes one reading
 * of the clock. `prepare` may be NULL; it comes before each step and is not timed. */
void time_steps(void (*prepare)(void), void (*step)(void), double seconds);

double time_percentile(unsigned percent);
double steps_per_second(void);

/* Around what is timed in any other way. The second gives the nanoseconds between them. */
void begin_timing(void);
uint64_t end_timing(void);

/* The CPU time of the whole machine in what was last timed, over its wall time; or -1. */
double cores_in_use(void);
