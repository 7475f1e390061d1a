/* An exported pool's side of the link: it opens sessions for callers, and runs their tasks. */
#pragma once

#include <taskpool/pool.h>

#include "proto/bridge/bulletin.h"

void export_init(struct bulletin *bulletin, tp_pool *pool);

/* For the link. */
void export_on_message(const uint8_t *bytes, size_t size, int64_t arrived_at);
void export_on_lost(const char *why);
void export_wake(void);

/* Hears, answers and sends all that is due. Gives when it is next to be called. */
int64_t export_attend(void);

/* Until there is something to attend to. */
void export_wait(int64_t deadline);

/* Its pool has ended or it has been dismissed, and every answer is out or has had its time. */
bool export_is_done(void);
