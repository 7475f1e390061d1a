#include "tests/remote/server.h"

#include <limits.h>
#include <sys/socket.h>

struct server server;

/* Whoever sets SO_REUSEADDR can bind it too, as the holder never listens. */
struct port reserve_port(void)
{
    struct port port = {
        .address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}},
        .holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
    };
    socklen_t size = sizeof port.address;

    expect(bind(port.holder, (struct sockaddr *)&port.address, size) == 0);
    expect(setsockopt(port.holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    expect(getsockname(port.holder, (struct sockaddr *)&port.address, &size) == 0);
    return port;
}

void release_port(struct port *port)
{
    expect(close(port->holder) == 0);
}

const char *url_of(const struct port *port)
{
    return format("nats://127.0.0.1:%u", ntohs(port->address.sin_port));
}

int connect_to(const struct port *port)
{
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (connect(connection, (const struct sockaddr *)&port->address, sizeof port->address) == 0)
        return connection;
    (void)close(connection);
    return -1;
}

size_t read_message(FILE *input, char **bytes)
{
    ssize_t line_size = getline(bytes, &(size_t){0}, input);

    if (line_size <= 0)
        return 0;

    const char *verb = *bytes + (**bytes == 'H');

    if (strncmp(verb, "PUB ", 4) != 0 && strncmp(verb, "MSG ", 4) != 0)
        return (size_t)line_size;

    size_t rest = strtoul(strrchr(*bytes, ' '), NULL, 10) + strlen("\r\n");
    char *grown = realloc(*bytes, (size_t)line_size + rest);

    expect(grown);
    *bytes = grown;
    return fread(grown + line_size, 1, rest, input) == rest ? (size_t)line_size + rest : 0;
}

const char *server_program(void)
{
    static char path[PATH_MAX];
    AUTO(free)
    char *directories =
        format("%s:/usr/sbin:" BUILD_DIRECTORY "/servers/usr/sbin", getenv("PATH") ?: "/usr/bin");

    for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
        (void)snprintf(path, sizeof path, "%s/nats-server", directory);
        if (*directory == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

void start_server(const char *settings)
{
    unsigned port = ntohs(server.port.address.sin_port);
    const char *config = format("server-%u.conf", port);
    const char *log = format("server-%u.log", port);

    write_file(config, format("listen: 127.0.0.1:%u\n%s\n", port, settings), 0600);
    server.pid = spawn_logged((const char *[]){server_program(), "-c", config, NULL}, log);
    eventually(!is_alive(server.pid) || strstr(read_file(log), "Server is ready"));
    expect_text(read_file(log), "Server is ready");
}

void kill_server(void)
{
    signal_descendant(server.pid, SIGKILL);
    expect_equal(exit_status_of(server.pid), 128 + SIGKILL);
    server.pid = 0;
}
