#include "tests/fuzz/fuzz.h"

#include <err.h>
#include <stdio.h>
#include <sys/param.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *seed_directory;

void unit_fail(const char *file, int line, const char *condition, const char *detail)
{
    (void)fprintf(stderr, "%s:%d: %s (%.500s)\n", file, line, condition, detail);
    abort();
}

void seed(const void *bytes, size_t size)
{
    static int count;
    AUTO(free) char *path = NULL;

    expect(asprintf(&path, "%s/seed-%d", seed_directory, count++) > 0);
    FILE *file = fopen(path, "we");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
}

void seed_value(const tp_value *value)
{
    BYTES document = encoded(value);

    seed(document.data, document.size);
}

struct bytes next_bytes(struct bytes *input, size_t size)
{
    struct bytes taken = {input->data, MIN(size, input->size)};

    *input = (struct bytes){input->data + taken.size, input->size - taken.size};
    return taken;
}

uint64_t next_number(struct bytes *input, size_t size)
{
    struct bytes taken = next_bytes(input, size);
    uint64_t number = 0;

    memcpy(&number, taken.data, taken.size);
    return number;
}

struct bytes copy_of(const void *bytes, size_t size)
{
    return (struct bytes){memcpy(malloc(size), bytes, size), size};
}

bool bytes_equal(struct bytes one, struct bytes other)
{
    return one.size == other.size && (one.size == 0 || memcmp(one.data, other.data, one.size) == 0);
}

/* libFuzzer leaves alone what starts with two dashes. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libFuzzer's */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    if (*argc == 3 && strcmp((*argv)[1], "--write-seeds") == 0) {
        seed_directory = (*argv)[2];
        fuzz_seeds();
        exit(EXIT_SUCCESS);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    BYTES input = copy_of(data, size);

    fuzz_one(input);
    return 0;
}
