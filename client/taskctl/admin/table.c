#include "client/taskctl/admin/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/taskctl/report.h"

enum {
    MOST_COLUMNS = 16,
    GAP = 2,
    WIDEST_PADDING = 40, /* one long name pushes out its own row, and no other */
};

struct cell {
    const char *text; /* not yet escaped */
    size_t size;
    const char *style;
    char digits[32];
};

struct page page_of_stdout(size_t most_rows)
{
    const char *declined = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    return (struct page){.stream = stdout,
                         .has_colour = isatty(STDOUT_FILENO) && !(declined && *declined) &&
                                       !(terminal && strcmp(terminal, "dumb") == 0),
                         .most_rows = most_rows};
}

void page_put(const struct page *page, const char *style, const char *text, size_t size)
{
    bool is_styled = page->has_colour && *style;

    (void)fputs(is_styled ? style : "", page->stream);
    put_escaped(text, size, page->stream);
    (void)fputs(is_styled ? "\033[m" : "", page->stream);
}

void page_print(const struct page *page, const char *style, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        fatal("out of memory");
    page_put(page, style, text, (size_t)size);
    free(text);
}

void page_end_line(const struct page *page)
{
    (void)fputc('\n', page->stream);
}

static void write_age(char *out, size_t size, double ms)
{
    long long seconds = (long long)(ms / 1000);

    if (ms < 1)
        (void)snprintf(out, size, "%.2gms", ms);
    else if (ms < 999.5)
        (void)snprintf(out, size, "%.3gms", ms);
    else if (seconds < 60)
        (void)snprintf(out, size, "%.1fs", ms / 1000);
    else if (seconds < 3600)
        (void)snprintf(out, size, "%lldm%02llds", seconds / 60, seconds % 60);
    else if (seconds < 86400)
        (void)snprintf(out, size, "%lldh%02lldm", seconds / 3600, seconds / 60 % 60);
    else
        (void)snprintf(out, size, "%lldd%02lldh", seconds / 86400, seconds / 3600 % 24);
}

static void write_size(char *out, size_t size, double bytes)
{
    const char *unit = "BKMGT";

    for (; bytes >= 1024 && unit[1]; unit++)
        bytes /= 1024;
    (void)snprintf(out, size, "%.*f%c", *unit != 'B' && bytes < 100, bytes, *unit);
}

static const char *style_of_state(const char *state)
{
    static const struct {
        const char *state;
        const char *style;
    } styles[] = {{"serving", STYLE_GREEN},   {"running", STYLE_GREEN},
                  {"busy", STYLE_GREEN},      {"active", STYLE_GREEN},
                  {"idle", STYLE_PLAIN},      {"failing", STYLE_RED},
                  {"stopped", STYLE_RED},     {"not_collecting", STYLE_RED},
                  {"connected", STYLE_GREEN}, {"down", STYLE_RED}};

    for (size_t i = 0; i < sizeof styles / sizeof *styles; i++)
        if (strcmp(styles[i].state, state) == 0)
            return styles[i].style;
    return STYLE_YELLOW;
}

static void cell_init(struct cell *cell, const json_t *field, enum format format)
{
    double number = json_number_value(field);

    *cell = (struct cell){.text = cell->digits, .style = STYLE_PLAIN, .digits = "-"};
    if (json_string_length(field) > 0) {
        cell->text = json_string_value(field);
        cell->size = json_string_length(field);
        cell->style = format == AS_STATE ? style_of_state(cell->text) : STYLE_PLAIN;
        return;
    }
    if (json_is_number(field) && format == AS_AGE)
        write_age(cell->digits, sizeof cell->digits, number);
    else if (json_is_number(field) && format == AS_SIZE)
        write_size(cell->digits, sizeof cell->digits, number);
    else if (json_is_number(field))
        (void)snprintf(cell->digits, sizeof cell->digits, "%.0f", number);
    cell->size = strlen(cell->digits);
}

void page_put_field(const struct page *page, const json_t *record, const char *field,
                    enum format format)
{
    struct cell cell;

    cell_init(&cell, json_object_get(record, field), format);
    page_put(page, cell.style, cell.text, cell.size);
}

/* With no `row`, the column's title. */
static void cell_of_row(struct cell *cell, const struct column *column, const json_t *row)
{
    if (row)
        cell_init(cell, json_object_get(row, column->field), column->format);
    else
        *cell = (struct cell){column->title, strlen(column->title), STYLE_BOLD, ""};
}

static void widen(int *widths, const struct column *columns, const json_t *row)
{
    for (struct cell cell; columns->title; columns++, widths++) {
        cell_of_row(&cell, columns, row);
        int width = (int)MIN(escaped_width(cell.text, cell.size), WIDEST_PADDING);
        *widths = MAX(*widths, width);
    }
}

static void put_row(const struct page *page, const struct column *columns, const int *widths,
                    const json_t *row)
{
    int owed = 0;

    for (struct cell cell; columns->title; columns++, widths++) {
        bool is_to_the_right = columns->format >= AS_NUMBER;

        cell_of_row(&cell, columns, row);
        int width = (int)MIN(escaped_width(cell.text, cell.size), WIDEST_PADDING);
        int padding = *widths - width;
        (void)fprintf(page->stream, "%*s", owed + (is_to_the_right ? padding : 0), "");
        page_put(page, cell.style, cell.text, cell.size);
        owed = GAP + (is_to_the_right ? 0 : padding);
    }
    page_end_line(page);
}

void page_put_rest(const struct page *page, size_t n_hidden, size_t n_omitted)
{
    if (n_hidden + n_omitted == 0)
        return;
    page_print(page, STYLE_DIM, "and %zu more%s", n_hidden + n_omitted,
               n_hidden > 0 ? " (taskctl status --all)" : ", which do not fit in a report");
    page_end_line(page);
}

void page_put_table(const struct page *page, const struct column *columns, const json_t *rows,
                    size_t n_omitted)
{
    size_t n_shown = MIN(json_array_size(rows), page->most_rows);
    int widths[MOST_COLUMNS] = {0};

    if (n_shown == 0)
        return;
    widen(widths, columns, NULL);
    for (size_t i = 0; i < n_shown; i++)
        widen(widths, columns, json_array_get(rows, i));
    page_end_line(page);
    put_row(page, columns, widths, NULL);
    for (size_t i = 0; i < n_shown; i++)
        put_row(page, columns, widths, json_array_get(rows, i));
    page_put_rest(page, json_array_size(rows) - n_shown, n_omitted);
}

void page_put_list(const struct page *page, const struct column *columns, const json_t *record)
{
    for (; columns->title; columns++) {
        if (!json_object_get(record, columns->field))
            continue;
        page_print(page, STYLE_BOLD, "%-20s", columns->title);
        page_put_field(page, record, columns->field, columns->format);
        page_end_line(page);
    }
}
