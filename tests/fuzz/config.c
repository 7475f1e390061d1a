/* The configuration file: a mistake names a line that there is, what is accepted is within the
 * limits, and the verdict is the same however the file was saved. Nothing in it is ever run. */
#include "daemon/config/config.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include <taskpool/fiber.h>
#include <taskpool/pool.h>

#include "tests/fuzz/fuzz.h"

#define CONFIG AUTO(config_free) struct config

void fuzz_seeds(void)
{
    SEED_TEXT("[daemon]\nmemory = 1G # all\ndrain = 1.5s\nallow = root, @0, *\nlog-rate = 5\n"
              "socket = \"/a b\"\nsocket-group = 0\nconnections-per-user = 20\n"
              "memory-per-user = 2MiB\n");
    SEED_TEXT("[pool a]\nbuiltin = yes\nworkers = 2\nadmission = 8\nkind = threads\n"
              "tasks-per-worker = 4\nrun-limit = 2m\ngrace = 0\nstart-timeout = 1h\n"
              "; another\n[pool b]\nBuiltin: on\nuser = 0\numask = 027\nallow = 1\n");
    SEED_TEXT("[pool p]\nprogram = /proc/self/exe\narguments = -x 'a b' \"#\"\ndirectory = .\n"
              "environment = A=1 B=\"2 3\"\npass-environment = PATH\n");
    SEED_TEXT("[pool m]\nmodule = /proc/self/exe\nmemory = 512M\ncpu-time = 250ms\n"
              "address-space = 4G\nopen-files = 64\nrecycle-after = 9\nrecycle-above = 64M\n"
              "no-network = yes\nread-only = /usr\nwritable = .\nstrict = no\n");
}

/* As a file in memory, in the directory /proc/PID/fd. `*line` is that of a mistake. */
static struct config *read_text(struct bytes text, unsigned long *line)
{
    AUTO(close) int file = memfd_create("config", MFD_CLOEXEC);
    struct config *config = NULL;
    char path[32];
    int length = snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    expect(write(file, text.data, text.size) == (ssize_t)text.size);
    tp_status status = config_read(path, &config);
    if (status == TP_OK)
        return config;
    expect(status == TP_INVALID_CONFIGURATION && !config);
    expect(strncmp(tp_last_error(), path, (size_t)length) == 0 && tp_last_error()[length] == ':');
    *line = strtoul(tp_last_error() + length + 1, NULL, 10);
    return NULL;
}

/* With a byte-order mark, indented, with CRLF, and with its last line ended. */
static struct bytes saved_otherwise(struct bytes text, unsigned long *n_lines)
{
    struct bytes saved;
    FILE *out = open_memstream((char **)&saved.data, &saved.size);

    (void)fputs("\xef\xbb\xbf", out);
    for (size_t at = 0; at < text.size; at++) {
        (void)fputc('\t', out);
        if (text.size - at >= 3 && memcmp(text.data + at, "\xef\xbb\xbf", 3) == 0)
            at += 3;
        for (; at < text.size && text.data[at] != '\r' && text.data[at] != '\n'; at++)
            (void)fputc(text.data[at], out);
        at += text.size - at >= 2 && memcmp(text.data + at, "\r\n", 2) == 0;
        (void)fputs("\r\n", out);
        ++*n_lines;
    }
    expect(fclose(out) == 0);
    return saved;
}

static bool is_same_access(const struct access *one, const struct access *other)
{
    return bytes_equal(
        (struct bytes){(uint8_t *)one->grants, one->count * sizeof(struct grant)},
        (struct bytes){(uint8_t *)other->grants, other->count * sizeof(struct grant)});
}

static void check_pool(const struct pool_config *pool, const struct pool_config *twin)
{
    const Control__OpenPool *order = pool->order;

    expect(order->workers >= 1 && order->workers <= TP_MAX_WORKERS);
    expect(order->admission >= 1 && order->admission <= TP_MAX_ADMISSION);
    expect(order->tasks_per_worker >= 1 && order->tasks_per_worker <= TP_MAX_FIBERS);
    expect(order->start_timeout_ms > 0 && order->umask <= ACCESSPERMS);
    expect(pool->run_limit_ms >= 0 && pool->run_limit_ms <= UINT32_MAX);
    expect(pool->directory[0] == '/');
    expect(order->kind == CONTROL__OPEN_POOL__KIND__BUILTIN || order->path.data[0] == '/');

    expect(twin && order->workers == twin->order->workers);
    expect(is_same_access(&pool->allowed, &twin->allowed));
    /* A path that leads to the text's own file finds another one the second time. */
    expect(pool->file.st_ino != twin->file.st_ino || !pool_config_needs_restart(pool, twin));
}

static void check_config(const struct config *config, const struct config *twin)
{
    expect(config->drain_ms >= 0 && (!config->socket_path || config->socket_path[0] == '/'));
    expect(config->memory == twin->memory && config->drain_ms == twin->drain_ms &&
           config->log_rate == twin->log_rate && config->socket_group == twin->socket_group);
    expect(memcmp(config->quotas, twin->quotas, sizeof config->quotas) == 0);
    expect(strcmp(config->socket_path ?: "", twin->socket_path ?: "") == 0);
    expect(is_same_access(&config->allowed, &twin->allowed) && config->n_pools == twin->n_pools);
    for (size_t i = 0; i < config->n_pools; i++) {
        expect(config_find_pool(config, config->pools[i]->name) == config->pools[i]);
        check_pool(config->pools[i], config_find_pool(twin, config->pools[i]->name));
    }
}

void fuzz_one(struct bytes input)
{
    unsigned long n_lines = 0;
    unsigned long line = 0;
    unsigned long twins_line = 0;
    BYTES saved = saved_otherwise(input, &n_lines);
    CONFIG *config = read_text(input, &line);
    CONFIG *twin = read_text(saved, &twins_line);

    expect(!config == !twin && line == twins_line && line <= n_lines);
    if (config)
        check_config(config, twin);
    else
        expect(line > 0 || memchr(input.data, '\0', input.size));
}
