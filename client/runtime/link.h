/* One connection to a supervisor, the pools and calls on it, and the library thread that watches
 * them. A link that is lost stays lost; the runtime makes another for the next pool. */
#pragma once

#include <pthread.h>

#include "client/runtime/dial.h"
#include "client/task/state.h"
#include "proto/object/bells.h"

struct link {
    struct owner owner;
    _Atomic size_t n_references;
    bool has_thread;
    struct connection connection;
    int epoll;
    pthread_t thread;
    pthread_mutex_t send_lock; /* never held with `lock`, which the thread needs to go on reading */

    pthread_mutex_t lock; /* taken before a pool's */
    pthread_cond_t changed;
    struct list members;
    uint64_t last_number;
    struct list calls;
    _Atomic bool is_lost;
    bool lacks_memory; /* to read what the supervisor has sent; the thread's own */

    /* For shared objects, from the first that is attached. */
    struct switchboard *switchboard;
    _Atomic uint32_t *_Atomic bell; /* the one on which this process's threads wait for them */
    struct pump *pump;
};

/* A pool's place on a link. */
struct member {
    struct list link_of_members;
    struct link *link;
    uint64_t number;
    tp_pool *pool;
    int64_t grace_ms;
    enum {
        MEMBER_OPENING,
        MEMBER_OPEN,
        MEMBER_ENDED
    } phase;
    tp_status refusal; /* why it never opened */
    char *refusal_text;
};

/* It holds one reference. The last link_put hangs up, if nobody has; it takes NULL too. */
tp_status link_new(const struct directions *directions, struct link **made);
void link_hang_up(struct link *link);
struct link *link_get(struct link *link);
void link_put(struct link *link);

bool link_is_lost(struct link *link);

static inline void link_ring(struct link *link, uint32_t bits)
{
    _Atomic uint32_t *bell = atomic_load(&link->bell);

    if (bell)
        bell_ring(bell, bits);
}

/* Numbers the frame, sends it and waits for the answer. A refusal becomes the status. */
tp_status link_call(struct link *link, Control__Frame *frame, const struct descriptors *passed,
                    struct received *answer);

/* For a frame whose answer does not matter. */
tp_status link_send(struct link *link, Control__Frame frame, const struct descriptors *passed);

/* Waits until the supervisor has opened the member's pool, or the deadline. */
tp_status link_open_pool(struct link *link, struct member *member, Control__Frame order,
                         const struct descriptors *passed, int64_t deadline);

/* Waits until its workers are gone, or the deadline; either way every task has then ended. */
void link_close_pool(struct member *member, int64_t deadline);
