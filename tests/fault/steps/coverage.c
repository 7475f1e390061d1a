/* The steps that the source names are the ones that are tried, and the product has none of them. */
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/fault/steps/trial.h"

#define MARKER "STEP(\""

static char steps[256][32];
static size_t step_count;

static void find_steps_in(const char *path)
{
    for (const char *at = read_file(path); (at = strstr(at, MARKER)); step_count++) {
        at += strlen(MARKER);
        expect(step_count < ARRAY_SIZE(steps) && strcspn(at, "\"") < sizeof *steps);
        memcpy(steps[step_count], at, strcspn(at, "\""));
    }
}

static void find_steps(void)
{
    glob_t sources;

    expect(chdir(SRCDIR) == 0);
    expect_equal(glob("{client,daemon,proto}/{,*/,*/*/}*.[ch]", GLOB_BRACE, NULL, &sources), 0);
    for (size_t i = 0; i < sources.gl_pathc; i++)
        find_steps_in(sources.gl_pathv[i]);
    globfree(&sources);
    expect(step_count > 0);
}

/* Two of one name would let one go untried. */
TEST(every_step_has_a_name_of_its_own_and_a_trial_that_kills_there)
{
    find_steps();
    for (size_t i = 0; i < step_count; i++) {
        expect_that(is_tried(steps[i]), "no play has the step %s", steps[i]);
        for (size_t j = 0; j < i; j++)
            expect_that(strcmp(steps[i], steps[j]) != 0, "two steps are named %s", steps[i]);
    }
}

static size_t count_traces(const char *name)
{
    AUTO(close) int fd = open(format(BUILD_DIRECTORY "/%s", name), O_RDONLY | O_CLOEXEC);
    struct stat file;

    expect_that(fd >= 0 && fstat(fd, &file) == 0, "%s has not been built", name);

    size_t size = (size_t)file.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

    expect(bytes != MAP_FAILED && memmem(bytes, size, "\177ELF", 4));

    size_t count = memmem(bytes, size, "step_reach", strlen("step_reach")) != NULL;

    for (size_t i = 0; i < step_count; i++)
        count += memmem(bytes, size, steps[i], strlen(steps[i])) != NULL;
    expect(munmap(bytes, size) == 0);
    return count;
}

TEST(the_product_has_neither_the_hook_nor_the_name_of_any_step)
{
    static const char *const products[] = {".libs/libtaskpool.so", "libtaskpool.a", "taskpoold",
                                           "taskpool-worker", "taskpool-gateway"};

    find_steps();
    expect(count_traces("tests/fault/steps/taskpoold") > 1);
    for (size_t i = 0; i < ARRAY_SIZE(products); i++)
        expect_that(count_traces(products[i]) == 0, "%s has steps", products[i]);
}
