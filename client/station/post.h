/* A worker's post at one lane. */
#pragma once

#include "client/station/station.h"

struct post {
    struct station *station;
    struct board *board;
    uint32_t taker;
    struct lane lane; /* a copy, as every step reads it */
    struct seat_area area;
    const struct seat_grant *grant;
    struct mapped_lane *mapped;
};

static inline bool post_mail(const struct post *post, enum mail_kind kind, uint64_t ticket,
                             int reply_socket)
{
    return station_mail(post->station, kind, ticket, reply_socket);
}

/* For mail that is about no one task. */
static inline void post_notify(const struct post *post, enum mail_kind kind)
{
    (void)post_mail(post, kind, post->lane.first_ticket, -1);
}

/* Unlike that of any other worker, and never 0. */
static inline uint64_t post_identity(const struct post *post)
{
    return post->mapped->identity << 32 | post->taker;
}
