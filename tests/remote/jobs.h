/* Jobs for a farm. One more target takes a job's number and returns it:
 *
 *   toil   takes a millisecond */
#pragma once

#include "tests/remote/reports.h"

#define SCOPE AUTO(tp_scope_free) tp_scope
#define LARGEST (TP_MAX_DOCUMENT_SIZE - DOCUMENT_OVERHEAD)

/* For a value that takes many turns of many processes. */
#define LONG_PATIENCE_MS (4L * PATIENCE_MS)

/* A job whose request and result are the same stretch of noise, which starts with its number and
 * ends with the text. */
struct job *job_carry(tp_scope *scope, size_t size, const char *text);
void expect_carried(const struct job *job, size_t size);

/* Once it has ended: its details name this host. */
void expect_from(const struct job *job, const struct node *host);

/* Jobs with consecutive numbers. Gives the first. */
struct job *submit_jobs(tp_scope *scope, const char *target, size_t count);
void expect_jobs(const struct job *first, size_t count, struct outcome outcome);
size_t count_on(const struct node *host, const struct job *first, size_t count);

/* Shows that a task can get from the scope's pool to this host and back. */
void expect_reach(tp_scope *scope, struct node *host);
