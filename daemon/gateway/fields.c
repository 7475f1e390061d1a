#include "daemon/gateway/fields.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include <taskpool/status.h>

void sheet_give_up(const struct sheet *sheet)
{
    if (sheet->say_last_words)
        sheet->say_last_words();
    _exit(TP_RESOURCE_EXHAUSTED);
}

void sheet_grow(struct sheet *sheet, size_t more)
{
    size_t capacity = MAX(2 * sheet->capacity, sheet->size + more);
    uint8_t *bytes = realloc(sheet->bytes, capacity);

    if (!bytes)
        sheet_give_up(sheet);
    sheet->bytes = bytes;
    sheet->capacity = capacity;
}
