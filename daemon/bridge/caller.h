/* A remote pool's side of the link: it finds hosts with room, and places errands with them. */
#pragma once

#include "daemon/bridge/errand.h"

void caller_init(struct bulletin *bulletin);

/* Ends every session in good order. */
void caller_leave(void);

/* For the link. */
void caller_on_message(const uint8_t *bytes, size_t size, int64_t arrived_at);
void caller_on_lost(const char *why);

/* Whether one more errand would be placed at once, or ended at once for want of hosts. */
bool caller_has_room(void);

/* Its on_end may be called before this returns. */
void caller_add(struct errand *errand);

/* As deal_stop. An errand that is not placed ends at once. */
void caller_stop(struct errand *errand, unsigned stop, const tp_value *reason);

/* Whether caller_attend has to be called now. `has_queue` says that tasks wait to be taken. */
bool caller_has_news(bool has_queue);

/* Hears and sends all that is due. Gives when it is next to be called. */
int64_t caller_attend(bool has_queue);
