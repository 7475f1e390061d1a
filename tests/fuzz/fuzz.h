/* A fuzzer defines fuzz_seeds and fuzz_one. It states its properties with expect(). */
#pragma once

#include "tests/unit/unit.h"

#define SEED_TEXT(literal) seed(literal, sizeof(literal) - 1)

#define UNUSED __attribute__((unused))

/* Defines what the product calls in place of `name`, which Makefile.am must list for the fuzzer.
 * The original is REAL(name). */
#define STAND_IN(type, name, ...)   \
    __typeof__(name) __real_##name; \
    __typeof__(name) __wrap_##name; \
    type __wrap_##name(__VA_ARGS__)
#define REAL(name) __real_##name

/* Calls seed() for each of a few small inputs. */
void fuzz_seeds(void);
void fuzz_one(struct bytes input);

void seed(const void *bytes, size_t size);
void seed_value(const tp_value *value);

/* These use up the front of `input`. Past its end there are fewer bytes, and numbers are 0. */
struct bytes next_bytes(struct bytes *input, size_t size);
uint64_t next_number(struct bytes *input, size_t size);

/* In an allocation of just that size, so that a read past the end is seen. */
struct bytes copy_of(const void *bytes, size_t size);
bool bytes_equal(struct bytes one, struct bytes other);
