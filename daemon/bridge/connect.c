#include "daemon/bridge/connect.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/value/utf8.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    LONGEST_SECRET = 4096,
    CONNECT_TIMEOUT_MS = 2000,
    SHORTEST_PING_INTERVAL_MS = 1000,
    PINGS_OUTSTANDING = 2,
    READ_SIZE = 256 << 10,
    SMALLEST_PAYLOAD = 512,
};

DEFINE_CLEANUP(natsOptions *, natsOptions_Destroy)

/* nats.c's own text begins with its source file and line. */
static tp_status check(natsStatus status)
{
    const char *text = nats_GetLastError(NULL);
    const char *cause = text ? strstr(text, "): ") : NULL;

    if (status == NATS_OK)
        return TP_OK;
    return error_set(TP_PROVIDER_UNAVAILABLE, "%s",
                     cause ? cause + strlen("): ") : natsStatus_GetText(status));
}

/* nats.c puts a secret into JSON as it is. */
static tp_status check_secret(const char *path, const char *secret, size_t size)
{
    if (size == 0)
        return error_set(TP_INVALID_CONFIGURATION, "%s is empty", path);
    if (!utf8_is_valid(secret, size))
        return error_set(TP_INVALID_CONFIGURATION, "%s is not UTF-8", path);
    if (strstr(secret, NO_BREAK_SPACE))
        return error_set(TP_INVALID_CONFIGURATION,
                         "%s holds a no-break space, as pasting may leave behind", path);
    for (size_t i = 0; i < size; i++)
        if ((uint8_t)secret[i] < ' ' || secret[i] == '"' || secret[i] == '\\')
            return error_set(TP_INVALID_CONFIGURATION,
                             "%s must hold one line of UTF-8, with no quote, backslash or control "
                             "character",
                             path);
    return TP_OK;
}

/* Less the mark, blanks and line ends that editors put around it. */
static tp_status read_secret(const char *path, char buffer[LONGEST_SECRET + 1], const char **secret)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, buffer, LONGEST_SECRET + 1);

    if (size < 0)
        return error_system(TP_INVALID_CONFIGURATION, "cannot read %s", path);
    if (size > LONGEST_SECRET)
        return error_set(TP_INVALID_CONFIGURATION, "%s is past the limit of %d bytes", path,
                         LONGEST_SECRET);
    while (size > 0 && buffer[size - 1] && strchr(" \t\r\n", buffer[size - 1]))
        size--;
    buffer[size] = '\0';
    *secret = buffer + (strncmp(buffer, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    *secret += strspn(*secret, " \t\r\n");
    return check_secret(path, *secret, (size_t)(buffer + size - *secret));
}

static tp_status set_credentials(natsOptions *options, const struct bridge_settings *settings)
{
    const char *token = settings->files[FILE_TOKEN];
    const char *password = settings->files[FILE_PASSWORD];
    const char *credentials = settings->files[FILE_CREDENTIALS];
    char buffer[LONGEST_SECRET + 1];
    const char *secret = NULL;

    if (*credentials)
        return check(natsOptions_SetUserCredentialsFromFiles(options, credentials, NULL));
    if (!*token && !*password)
        return TP_OK;
    tp_status status = read_secret(*token ? token : password, buffer, &secret);
    if (status != TP_OK)
        return status;
    return check(*token ? natsOptions_SetToken(options, secret)
                        : natsOptions_SetUserInfo(options, settings->login, secret));
}

/* Whether nats.c checks the name by itself depends on how it was built. */
static natsStatus set_tls(natsOptions *options, const struct bridge_settings *settings,
                          const struct server *server)
{
    const char *authority = settings->files[FILE_CA];
    const char *certificate = settings->files[FILE_CERTIFICATE];
    natsStatus status = natsOptions_SetSecure(options, true);

    if (status == NATS_OK)
        status = natsOptions_SetExpectedHostname(options, server->host);
    if (status == NATS_OK && *authority)
        status = natsOptions_LoadCATrustedCertificates(options, authority);
    if (status == NATS_OK && *certificate)
        status = natsOptions_LoadCertificatesChain(options, certificate, settings->files[FILE_KEY]);
    return status;
}

/* Left to itself it would send old messages late, and our secret to any server that it hears of. */
static tp_status set_manners(natsOptions *options, const struct bridge_settings *settings,
                             const struct connect_hooks *hooks)
{
    int64_t half_a_lease = settings->lease_ms / 2;
    const natsStatus statuses[] = {
        natsOptions_SetAllowReconnect(options, false),
        natsOptions_SetIgnoreDiscoveredServers(options, true),
        natsOptions_SetName(options, settings->host_name),
        natsOptions_SetTimeout(options, CONNECT_TIMEOUT_MS),
        natsOptions_SetPingInterval(options, MAX(half_a_lease, SHORTEST_PING_INTERVAL_MS)),
        natsOptions_SetMaxPingsOut(options, PINGS_OUTSTANDING),
        natsOptions_SetWriteDeadline(options, half_a_lease),
        natsOptions_SetSendAsap(options, true),
        natsOptions_SetIOBufSize(options, READ_SIZE),
        natsOptions_SetClosedCB(options, hooks->on_closed, NULL),
        natsOptions_SetErrorHandler(options, hooks->on_error, NULL),
    };

    for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
        if (statuses[i] != NATS_OK)
            return check(statuses[i]);
    return TP_OK;
}

/* nats.c always has OpenSSL load its default authorities, which these two name. */
tp_status connect_prepare(const struct bridge_settings *settings)
{
    const char *authority = settings->files[FILE_CA];

    if (*authority &&
        (setenv("SSL_CERT_FILE", authority, 1) < 0 || setenv("SSL_CERT_DIR", "/dev/null", 1) < 0))
        return error_no_memory();
    return TP_OK;
}

tp_status connect_to_server(const struct bridge_settings *settings, uint32_t server,
                            const struct connect_hooks *hooks, natsConnection **connection)
{
    AUTO(natsOptions_Destroy) natsOptions *options = NULL;
    tp_status status = check(natsOptions_Create(&options));

    if (status == TP_OK)
        status = check(natsOptions_SetURL(options, settings->servers[server].url));
    if (status == TP_OK)
        status = set_manners(options, settings, hooks);
    if (status == TP_OK && settings->uses_tls)
        status = check(set_tls(options, settings, &settings->servers[server]));
    if (status == TP_OK)
        status = set_credentials(options, settings);
    if (status != TP_OK || (status = check(natsConnection_Connect(connection, options))) != TP_OK)
        return status;
    if (natsConnection_GetMaxPayload(*connection) >= SMALLEST_PAYLOAD)
        return TP_OK;
    natsConnection_Destroy(STEAL(*connection));
    return error_set(TP_PROVIDER_UNAVAILABLE, "its max_payload is below %d bytes",
                     SMALLEST_PAYLOAD);
}
