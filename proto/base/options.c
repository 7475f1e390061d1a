#include "proto/base/options.h"

#include <string.h>

#include "proto/base/error.h"

enum {
    SMALLEST = 2 * sizeof(uint32_t), /* the size and the flags */
    LARGEST = 4096,
};

tp_status options_read(void *copy, size_t size, const void *given, const char *type_name)
{
    const uint8_t *bytes = given;
    uint32_t given_size = 0;

    if (given)
        memcpy(&given_size, given, sizeof given_size);
    if (given_size != size)
        memset(copy, 0, size);
    if (!given)
        return TP_OK;
    if (given_size < SMALLEST || given_size > LARGEST)
        return error_set(TP_INVALID_ARGUMENT, "%s.size is %u: set it to sizeof(%s)", type_name,
                         given_size, type_name);
    for (size_t at = size; at < given_size; at++)
        if (bytes[at] != 0)
            return error_set(TP_INVALID_ARGUMENT,
                             "%s sets a field that this libtaskpool (" PACKAGE_VERSION ") lacks",
                             type_name);
    memcpy(copy, given, given_size < size ? given_size : size);
    return TP_OK;
}
