#include "tests/remote/reports.h"

#include "tests/system/harness/records.h"

#define REPORT AUTO(tp_value_free) tp_value

tp_admin *admin_of(const struct node *node)
{
    tp_admin *admin;

    expect_ok(tp_admin_open(&(tp_admin_options){.size = sizeof(tp_admin_options),
                                                .socket_path = node->socket,
                                                .timeout_ms = PATIENCE_MS},
                            &admin));
    return admin;
}

static tp_value *report_of(const struct node *node)
{
    ADMIN *admin = admin_of(node);
    tp_value *report;

    expect_ok(tp_admin_report(admin, NULL, TP_REPORT_ALL, &report));
    return report;
}

/* NULL past the end. */
static const tp_value *row_of(const tp_value *report, const char *list, size_t index)
{
    const tp_value *row;

    return tp_value_item(field_of(report, list), index, &row) == TP_OK ? row : NULL;
}

static bool says(const tp_value *row, const char *name, const char *text)
{
    return strcmp(text_in(field_of(row, name)), text) == 0;
}

static bool are_links(const struct node *node, const char *state)
{
    REPORT *report = report_of(node);
    const tp_value *link;
    size_t count = 0;

    while ((link = row_of(report, "links", count)) && says(link, "state", state))
        count++;
    return !link && count > 0;
}

void await_links(const struct node *node, const char *state)
{
    eventually(are_links(node, state));
}

int64_t count_restarts(const struct node *node)
{
    REPORT *report = report_of(node);
    const tp_value *link;
    int64_t count = 0;

    for (size_t i = 0; (link = row_of(report, "links", i)); i++)
        count += integer_in(field_of(link, "restarts"));
    return count;
}

int64_t link_number(const struct node *node, const char *name)
{
    REPORT *report = report_of(node);
    const tp_value *link = row_of(report, "links", 0);

    expect_that(link, "%s has no link", node->name);
    return integer_in(field_of(link, name));
}

pid_t bridge_of(const struct node *node)
{
    pid_t bridge;

    eventually((bridge = (pid_t)link_number(node, "pid")) > 0 && is_alive(bridge));
    return bridge;
}

int64_t host_number(const struct node *caller, const struct node *host, const char *name)
{
    REPORT *report = report_of(caller);
    const tp_value *row;

    for (size_t i = 0; (row = row_of(report, "hosts", i)); i++)
        if (says(row, "name", host->name) && says(row, "state", "serving"))
            return integer_in(field_of(row, name));
    return -1;
}
