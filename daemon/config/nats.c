/* The [nats] section, and the pools that use it. */
#include <arpa/inet.h>
#include <stdio.h>
#include <sys/utsname.h>

#include <taskpool/fiber.h>

#include "client/limits/parse.h"
#include "daemon/config/section.h"
#include "proto/base/error.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

enum {
    DEFAULT_LEASE_MS = 5000,
    DEFAULT_PORT = 4222,
    LONGEST_SUBJECT_NAME = 200,
};

static const char *const file_keys[FILE_COUNT] = {
    [FILE_CA] = "ca-file",       [FILE_CERTIFICATE] = "certificate-file",
    [FILE_KEY] = "key-file",     [FILE_CREDENTIALS] = "credentials-file",
    [FILE_TOKEN] = "token-file", [FILE_PASSWORD] = "password-file",
};

/* What is wrong may be a password, so no message repeats the item. */
static tp_status split_address(const char *address, struct server *server, uint64_t *port)
{
    bool is_bracketed = *address == '[';
    const char *host = address + is_bracketed;
    size_t size = strspn(host, is_bracketed ? "0123456789abcdefABCDEF:." : LETTERS);
    const char *rest = host + size + (is_bracketed && host[size] == ']');
    size_t n_digits = *rest == ':' ? strspn(rest + 1, "0123456789") : 0;

    if (strchr(address, '@'))
        return error_literal(TP_INVALID_ARGUMENT,
                             "a server's address takes no user or password: use "
                             "login with password-file, or token-file");
    *port = n_digits > 0 ? strtoull(rest + 1, NULL, 10) : DEFAULT_PORT;
    rest += n_digits > 0 ? n_digits + 1 : 0;
    if (size == 0 || size >= sizeof server->host || (is_bracketed && host[size] != ']') ||
        *port == 0 || *port > UINT16_MAX || rest[*rest == '/'] != '\0')
        return error_literal(TP_INVALID_ARGUMENT,
                             "a server is nats://HOST[:PORT] or tls://HOST[:PORT]");
    memcpy(server->host, host, size);
    return TP_OK;
}

static tp_status add_server(struct draft *draft, const char *key, const char *item)
{
    struct bridge_settings *nats = draft->nats;
    bool uses_tls = strncasecmp(item, "tls://", strlen("tls://")) == 0;
    bool has_scheme = uses_tls || strncasecmp(item, "nats://", strlen("nats://")) == 0;
    struct server server = {0};
    uint64_t port = 0;

    if (nats->n_servers == MOST_SERVERS)
        return error_set(TP_INVALID_ARGUMENT, "%s takes at most %d addresses", key, MOST_SERVERS);
    if (nats->n_servers > 0 && uses_tls != nats->uses_tls)
        return error_literal(TP_INVALID_ARGUMENT, "either every server has tls://, or none");
    tp_status status = split_address(has_scheme ? strchr(item, '/') + 2 : item, &server, &port);
    if (status != TP_OK)
        return status;
    (void)snprintf(server.url, sizeof server.url,
                   strchr(server.host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
                   uses_tls ? "tls" : "nats", server.host, (uint16_t)port);
    nats->uses_tls = uses_tls;
    nats->servers[nats->n_servers++] = server;
    return TP_OK;
}

/* A secret may have been put where its file's name belongs, so no message repeats that. */
static tp_status set_file(struct draft *draft, const char *key, const char *item)
{
    enum link_file which = 0;
    AUTO(free) char *path = NULL;
    struct stat file;

    while (key != file_keys[which])
        which++;
    if (draft_path(draft, item, &path) != TP_OK)
        return error_set(TP_INVALID_ARGUMENT, "%s takes a path, and nothing in it is expanded",
                         key);
    if (stat(path, &file) < 0 || eaccess(path, R_OK) < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot use the %s", key);
    if (!S_ISREG(file.st_mode))
        return error_set(TP_INVALID_ARGUMENT, "the %s %s is not a regular file", key, path);
    if (which != FILE_CA && which != FILE_CERTIFICATE && (file.st_mode & (S_IROTH | S_IWOTH)))
        return error_set(TP_INVALID_ARGUMENT, "the %s %s is open to every user: chmod o= it", key,
                         path);
    (void)snprintf(draft->nats->files[which], PATH_MAX, "%s", path);
    return TP_OK;
}

/* nats.c puts these into JSON as they are. */
static tp_status copy_name(const char *key, const char *item, char *name, size_t capacity)
{
    bool is_plain = *item && strlen(item) < capacity;

    for (const char *at = item; *at; at++)
        is_plain &= (uint8_t)*at >= ' ' && *at != '"' && *at != '\\';
    if (!is_plain)
        return error_set(TP_INVALID_ARGUMENT,
                         "%s takes 1 to %zu bytes, with no quote, backslash or control character",
                         key, capacity - 1);
    memcpy(name, item, strlen(item) + 1);
    return TP_OK;
}

static tp_status set_login(struct draft *draft, const char *key, const char *item)
{
    return copy_name(key, item, draft->nats->login, sizeof draft->nats->login);
}

static tp_status set_host_name(struct draft *draft, const char *key, const char *item)
{
    return copy_name(key, item, draft->nats->host_name, sizeof draft->nats->host_name);
}

static tp_status set_lease(struct draft *draft, const char *key, const char *item)
{
    int64_t lease_ms = 0;
    tp_status status = tp_parse_time(key, item, &lease_ms);

    if (status == TP_OK && (lease_ms < SHORTEST_LEASE_MS || lease_ms > LONGEST_LEASE_MS))
        return error_set(TP_INVALID_ARGUMENT, "%s takes from 100ms to 1h, not '%s'", key, item);
    draft->nats->lease_ms = (uint32_t)lease_ms;
    return status;
}

static tp_status set_user(struct draft *draft, const char *key, const char *item)
{
    return draft_user(key, item, &draft->nats_user);
}

struct key nats_key(size_t index)
{
    static const struct key keys[] = {
        {"server", SHAPE_NAMES, true, add_server},       {"login", SHAPE_TEXT, false, set_login},
        {"host-name", SHAPE_TEXT, false, set_host_name}, {"lease", SHAPE_PLAIN, false, set_lease},
        {"user", SHAPE_PLAIN, false, set_user},
    };

    if (index < ARRAY_SIZE(keys))
        return keys[index];
    index -= ARRAY_SIZE(keys);
    return (struct key){index < FILE_COUNT ? file_keys[index] : NULL, SHAPE_TEXT, false, set_file};
}

tp_status nats_begin(struct draft *draft)
{
    if (!(draft->nats = calloc(1, sizeof *draft->nats)))
        return error_no_memory();
    draft->nats->lease_ms = DEFAULT_LEASE_MS;
    return TP_OK;
}

static bool is_loopback(const char *host)
{
    struct in_addr old;
    struct in6_addr new;

    if (inet_pton(AF_INET, host, &old) == 1)
        return ntohl(old.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &new) == 1)
        return IN6_IS_ADDR_LOOPBACK(&new);
    return strcasecmp(host, "localhost") == 0;
}

static const char *find_mistake(const struct bridge_settings *nats, const bool *has)
{
    if (nats->n_servers == 0)
        return "needs a server";
    if (has[FILE_CERTIFICATE] != has[FILE_KEY])
        return "takes certificate-file and key-file together";
    if (has[FILE_PASSWORD] != (nats->login[0] != '\0'))
        return "takes login and password-file together";
    if (has[FILE_CREDENTIALS] + has[FILE_TOKEN] + has[FILE_PASSWORD] > 1)
        return "takes only one of credentials-file, token-file and password-file";
    if ((has[FILE_CA] || has[FILE_CERTIFICATE]) && !nats->uses_tls)
        return "has files for TLS, but its servers have no tls://";
    return NULL;
}

tp_status nats_finish(struct draft *draft)
{
    struct bridge_settings *nats = draft->nats;
    bool has[FILE_COUNT];
    struct utsname machine;

    for (size_t i = 0; i < FILE_COUNT; i++)
        has[i] = nats->files[i][0] != '\0';
    const char *mistake = find_mistake(nats, has);
    if (mistake)
        return error_set(TP_INVALID_ARGUMENT, "[nats] %s", mistake);
    bool is_safe = nats->uses_tls && (has[FILE_CERTIFICATE] || has[FILE_CREDENTIALS] ||
                                      has[FILE_TOKEN] || has[FILE_PASSWORD]);
    for (uint32_t i = 0; i < nats->n_servers && !is_safe; i++)
        if (!is_loopback(nats->servers[i].host))
            return error_set(TP_INVALID_ARGUMENT,
                             "the server %s is not on loopback, so it needs TLS (tls://) and "
                             "credentials: a credentials-file, token-file, password-file or "
                             "certificate-file",
                             nats->servers[i].url);
    if (!nats->host_name[0] &&
        (uname(&machine) < 0 || set_host_name(draft, "", machine.nodename) != TP_OK))
        return error_literal(TP_INVALID_ARGUMENT,
                             "[nats] needs a host-name: the machine's will not do");
    return TP_OK;
}

/* A wildcard would reach into other subjects. */
tp_status nats_set_subject(struct draft *draft, const char *key, const char *item)
{
    struct pool_config *pool = draft->pool;
    size_t size = strlen(item);

    if (!HAVE_NATS)
        return error_set(TP_INVALID_ARGUMENT,
                         "%s needs NATS, and this taskpoold was built without it", key);
    if (pool->bridge)
        return error_literal(TP_INVALID_ARGUMENT, "a pool takes only one of export and remote");
    if (size == 0 || size > LONGEST_SUBJECT_NAME || item[strspn(item, LETTERS)] || *item == '.' ||
        item[size - 1] == '.' || strstr(item, ".."))
        return error_set(TP_INVALID_ARGUMENT,
                         "%s takes a subject of up to %d letters, digits, '_' and '-', in words "
                         "parted by dots, not '%s'",
                         key, LONGEST_SUBJECT_NAME, item);
    if (!(pool->bridge = calloc(1, sizeof *pool->bridge)))
        return error_no_memory();
    memcpy(pool->bridge->subject, item, size);
    pool->bridge->exports = strcmp(key, "export") == 0;
    return TP_OK;
}

static tp_status copy_user(const struct identity *user, struct identity **copy)
{
    return !user || (*copy = identity_copy(user)) ? TP_OK : error_no_memory();
}

tp_status nats_equip(const struct draft *draft, struct pool_config *pool)
{
    struct bridge_settings *bridge = pool->bridge;
    char subject[sizeof bridge->subject];
    uint32_t exports = bridge->exports;

    if (!draft->nats)
        return error_set(TP_INVALID_ARGUMENT, "the pool '%s' has %s, but there is no [nats]",
                         pool->name, exports ? "export" : "remote");
    memcpy(subject, bridge->subject, sizeof subject);
    *bridge = *draft->nats;
    memcpy(bridge->subject, subject, sizeof subject);
    memcpy(bridge->pool, pool->name, sizeof bridge->pool);
    bridge->exports = exports;
    bridge->run_limit_ms = exports ? 0 : (uint32_t)pool->run_limit_ms;
    bridge->tasks_per_worker = pool->order->tasks_per_worker;
    return copy_user(draft->nats_user, exports ? &pool->bridge_user : &pool->user);
}
