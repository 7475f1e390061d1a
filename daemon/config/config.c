#include "daemon/config/config.h"

#include <ctype.h>
#include <libgen.h>
#include <search.h>
#include <stddef.h>
#include <stdio.h>

#include "daemon/config/lines.h"
#include "daemon/config/section.h"
#include "proto/base/error.h"

enum {
    DEFAULT_DRAIN_MS = 5000,
    DEFAULT_LOG_RATE = 1000,
    MOST_KEYS = 64,
};

struct reading {
    struct draft draft;
    unsigned line;
    unsigned daemon_line;
    unsigned nats_line;
    unsigned first_bridge_line; /* of a pool that needs [nats] */

    /* The section in hand. */
    struct key (*key_at)(size_t index);
    unsigned heading_line;
    unsigned key_lines[MOST_KEYS];
};

static void keep_name(void *name)
{
    (void)name;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    tdestroy(config->pool_names, keep_name);
    for (size_t i = 0; i < config->n_pools; i++)
        pool_config_put(config->pools[i]);
    free(config->pools);
    free(config->socket_path);
    free(config->allowed.grants);
    free(config);
}

tp_status draft_path(const struct draft *draft, const char *text, char **absolute)
{
    bool is_relative = *text != '/';

    if (!*text || *text == '~' || *text == '$')
        return error_set(TP_INVALID_ARGUMENT,
                         "'%s' is no path: nothing is expanded, so write it out", text);
    char *path;
    if (asprintf(&path, "%s%s%s", is_relative ? draft->directory : "", is_relative ? "/" : "",
                 text) < 0)
        return error_no_memory();
    *absolute = path;
    return TP_OK;
}

tp_status draft_user(const char *key, const char *name, struct identity **user)
{
    tp_status status = identity_of_account(name, user);

    if (status != TP_OK || geteuid() == 0)
        return status;
    if ((*user)->uid != geteuid())
        return error_set(TP_INVALID_ARGUMENT, "only root can run a pool as the %s %s", key, name);
    free(STEAL(*user));
    return TP_OK;
}

static tp_status check_remote_keys(struct reading *reading)
{
    for (size_t i = 0; i < MOST_KEYS; i++) {
        if (reading->key_lines[i] == 0 || pool_key_suits_remote(pool_key(i).name))
            continue;
        reading->line = reading->key_lines[i];
        return error_set(TP_INVALID_ARGUMENT,
                         "a remote pool takes no %s: that is for its hosts to set",
                         pool_key(i).name);
    }
    return TP_OK;
}

static tp_status end_section(struct reading *reading)
{
    const struct pool_config *pool = reading->draft.pool;
    tp_status status = pool && pool_config_is_remote(pool) ? check_remote_keys(reading) : TP_OK;

    if (status != TP_OK)
        return status;
    if (pool && pool->bridge && reading->first_bridge_line == 0)
        reading->first_bridge_line = reading->heading_line;
    if (pool)
        status = pool_finish(&reading->draft);
    else if (reading->key_at == nats_key)
        status = nats_finish(&reading->draft);
    if (status != TP_OK)
        reading->line = reading->heading_line;
    return status;
}

static tp_status end_file(struct reading *reading)
{
    const struct config *config = reading->draft.config;
    tp_status status = end_section(reading);

    for (size_t i = 0; status == TP_OK && i < config->n_pools; i++)
        if (config->pools[i]->bridge &&
            (status = nats_equip(&reading->draft, config->pools[i])) != TP_OK)
            reading->line = reading->first_bridge_line;
    return status;
}

static tp_status begin_only(struct reading *reading, const char *kind, unsigned *line,
                            struct key (*key_at)(size_t))
{
    if (*line != 0)
        return error_set(TP_INVALID_ARGUMENT, "there is a [%s] on line %u already", kind, *line);
    *line = reading->line;
    reading->key_at = key_at;
    return key_at == nats_key ? nats_begin(&reading->draft) : TP_OK;
}

static tp_status take_heading(void *subject, char *heading)
{
    struct reading *reading = subject;
    char *rest = heading;
    const char *kind = strtok_r(heading, BLANKS, &rest);
    char *name = NULL;
    char *more = NULL;
    tp_status status = end_section(reading);

    if (status != TP_OK || (status = value_next(&rest, SHAPE_TEXT, &name)) != TP_OK ||
        (status = value_next(&rest, SHAPE_TEXT, &more)) != TP_OK)
        return status;
    reading->heading_line = reading->line;
    memset(reading->key_lines, 0, sizeof reading->key_lines);
    if (kind && strcasecmp(kind, "daemon") == 0 && !name)
        return begin_only(reading, "daemon", &reading->daemon_line, daemon_key);
    if (kind && strcasecmp(kind, "nats") == 0 && !name)
        return begin_only(reading, "nats", &reading->nats_line, nats_key);
    if (!kind || strcasecmp(kind, "pool") != 0 || !name || more)
        return error_literal(TP_INVALID_ARGUMENT, "a section is [daemon], [nats] or [pool NAME]");
    reading->key_at = pool_key;
    return pool_begin(&reading->draft, name);
}

/* Letter case does not count, and '_' stands for '-'. */
static bool is_spelling_of(const char *name, const char *written)
{
    while (*name && *name == (*written == '_' ? '-' : tolower((unsigned char)*written)))
        name++, written++;
    return !*name && !*written;
}

static bool find_key(struct key (*key_at)(size_t), const char *written, size_t *index)
{
    for (*index = 0; *index < MOST_KEYS && key_at(*index).name; ++*index)
        if (is_spelling_of(key_at(*index).name, written))
            return true;
    return false;
}

static tp_status refuse_key(const char *written)
{
    static const struct {
        struct key (*key_at)(size_t index);
        const char *name;
    } sections[] = {{pool_key, "a [pool NAME]"}, {daemon_key, "[daemon]"}, {nats_key, "[nats]"}};
    size_t index;

    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        if (find_key(sections[i].key_at, written, &index))
            return error_set(TP_INVALID_ARGUMENT, "the key '%s' belongs in %s", written,
                             sections[i].name);
    return error_set(TP_INVALID_ARGUMENT, "unknown key '%s': see taskpool.conf(5)", written);
}

static tp_status set_items(struct draft *draft, struct key key, char *value)
{
    bool is_list = key.shape == SHAPE_NAMES || key.shape == SHAPE_WORDS;

    for (size_t count = 0;; count++) {
        char *item;
        tp_status status = value_next(&value, key.shape, &item);
        if (status != TP_OK || (!item && (is_list || count > 0)))
            return status;
        if (!item)
            return error_set(TP_INVALID_ARGUMENT, "%s has no value", key.name);
        if (count > 0 && !is_list)
            return error_set(TP_INVALID_ARGUMENT, "%s takes one value, but '%s' follows", key.name,
                             item);
        if ((status = key.set(draft, key.name, item)) != TP_OK)
            return status;
    }
}

static tp_status take_setting(void *subject, const char *written, char *value)
{
    struct reading *reading = subject;
    size_t index;

    if (!reading->key_at)
        return error_set(TP_INVALID_ARGUMENT, "'%s' comes before any [daemon] or [pool NAME]",
                         written);
    if (!find_key(reading->key_at, written, &index))
        return refuse_key(written);
    struct key key = reading->key_at(index);
    if (reading->key_lines[index] != 0 && !key.repeats)
        return error_set(TP_INVALID_ARGUMENT, "%s is set on line %u already", key.name,
                         reading->key_lines[index]);
    reading->key_lines[index] = reading->line;
    return set_items(&reading->draft, key, value);
}

static tp_status read_file(const char *path, struct config *config)
{
    static const struct line_handlers handlers = {take_heading, take_setting};
    AUTO(free) char *copy = strdup(path);
    AUTO(free) char *directory = copy ? realpath(dirname(copy), NULL) : NULL;
    struct reading reading = {.draft = {.config = config, .directory = directory}};
    tp_status status = directory ? lines_read(path, &handlers, &reading, &reading.line)
                                 : error_system(TP_INVALID_ARGUMENT, "cannot open it");

    if (status == TP_OK)
        status = end_file(&reading);
    free(reading.draft.nats);
    free(reading.draft.nats_user);
    if (status == TP_OK)
        return TP_OK;
    if (reading.line == 0)
        return error_set(TP_INVALID_CONFIGURATION, "%s: %s", path, tp_last_error());
    return error_set(TP_INVALID_CONFIGURATION, "%s:%u: %s", path, reading.line, tp_last_error());
}

tp_status config_read(const char *path, struct config **made)
{
    AUTO(config_free) struct config *config = malloc(sizeof *config);

    if (!config)
        return error_no_memory();
    *config = (struct config){.socket_group = NO_GROUP,
                              .memory = CONFIG_UNSET,
                              .drain_ms = DEFAULT_DRAIN_MS,
                              .log_rate = DEFAULT_LOG_RATE};
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        config->quotas[i] = CONFIG_UNSET;
    tp_status status = path ? read_file(path, config) : TP_OK;
    if (status == TP_OK)
        *made = STEAL(config);
    return status;
}

static int by_name(const void *one, const void *other)
{
    return strcmp(one, other);
}

tp_status config_add_pool(struct config *config, struct pool_config *pool)
{
    struct pool_config **grown = reallocarray(config->pools, config->n_pools + 1, sizeof *grown);

    if (grown)
        config->pools = grown;
    if (!grown || !tsearch(pool->name, &config->pool_names, by_name))
        return error_no_memory();
    grown[config->n_pools++] = pool;
    return TP_OK;
}

struct pool_config *config_find_pool(const struct config *config, const char *name)
{
    char **found = tfind(name, &config->pool_names, by_name);

    return found ? (void *)(*found - offsetof(struct pool_config, name)) : NULL;
}

bool config_admits(const struct config *config, const struct identity *identity)
{
    for (size_t i = 0; i < config->n_pools; i++)
        if (access_allows(&config->pools[i]->allowed, identity))
            return true;
    return access_allows(&config->allowed, identity);
}

bool config_has_guests(const struct config *config)
{
    for (size_t i = 0; i < config->n_pools; i++)
        if (config->pools[i]->allowed.count > 0)
            return true;
    return config->allowed.count > 0;
}
