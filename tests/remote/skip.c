/* Without a server, this program's tests are skipped as a whole. */
#include <err.h>

#include "tests/remote/server.h"

enum {
    SKIPPED = 77
};

/* A worker, which has the board, has another PATH. */
__attribute__((constructor)) static void require_server(void)
{
    if (!getenv(BOARD_VARIABLE) && !server_program())
        errx(SKIPPED, "these tests need nats-server");
}
