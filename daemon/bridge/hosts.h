/* The hosts that a caller has lately heard of. Their rows are in the bulletin, for the status. */
#pragma once

#include "daemon/bridge/message.h"

/* From a LOAD or a STREAM. NULL if every row is taken. `*is_news` is set for a host that can take
 * work, where that was not known. */
struct host_report *hosts_note(struct bulletin *bulletin, const struct message *message,
                               bool *is_news);
void hosts_update(struct host_report *host, const struct message *message);

/* Those that have no session, and were last heard before `instant`. */
void hosts_forget(struct bulletin *bulletin, int64_t instant);

/* Whether one that can take work has no session. */
bool hosts_has_untried(const struct bulletin *bulletin);
