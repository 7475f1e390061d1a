/* Endpoints and channels, with a death at each step. Letter 1 is the one that the actor is busy
 * with, and letter 5 is sent when all is over. */
#include "tests/fault/steps/conduit.h"

enum {
    LAST_LETTER = 5
};

/* ---- roles ---- */

static tp_status send_first(struct handles *handles)
{
    cue_object_trap();
    return post_letter(handles, 1, TP_FOREVER);
}

static tp_status attach_and_send(struct handles *handles)
{
    cue_object_trap();

    tp_status status = attach_endpoint(&handles->endpoint);

    return status == TP_OK ? post_letter(handles, 1, TP_FOREVER) : status;
}

/* Nobody reads. */
static tp_status give_up_on_first(struct handles *handles)
{
    cue_object_trap();

    tp_status status = post_letter(handles, 1, 1);

    return status == TP_TIMEOUT ? TP_OK : status;
}

static tp_status die_with_a_loan(struct handles *handles)
{
    expect_ok(tp_endpoint_reserve(handles->endpoint, 1, 0, &(void *){NULL}, &(size_t){0}));
    cue_object_trap();
    return (tp_status)raise(SIGKILL);
}

/* The supervisor takes back what is idle before it refuses. */
static tp_status send_and_exhaust_budget(struct handles *handles)
{
    tp_status status = send_first(handles);

    eventually(object_stage()->n_received[1]);
    expect(tp_endpoint_memory(runtime, TP_DUPLEX, TP_MAX_ENDPOINT_CAPACITY, NULL,
                              &(tp_endpoint *){NULL}) != TP_OK);
    return status;
}

static tp_status receive_one(struct handles *handles)
{
    cue_object_trap();
    return fetch_letter(handles, TP_FOREVER, &(uint32_t){0});
}

static tp_status receive_all(struct handles *handles)
{
    return fetch_letters(handles, TP_FOREVER);
}

static tp_status send_second(struct handles *handles)
{
    return post_letter(handles, 2, TP_FOREVER);
}

/* Those of the first three that have yet to be sent. */
static tp_status send_the_rest(struct handles *handles)
{
    tp_status status = TP_OK;

    for (uint32_t number = 1; number <= 3 && status == TP_OK; number++)
        if (!object_stage()->n_sent[number])
            status = post_letter(handles, number, TP_FOREVER);
    return status;
}

/* ---- beginnings ---- */

static void fill_conduit(struct handles *own)
{
    open_conduit(own);
    expect_ok(post_letter(own, 1, 0));
    expect_ok(post_letter(own, 2, 0));
}

static void leave_a_small_letter(struct handles *own)
{
    open_conduit(own);
    expect_ok(post_letter(own, 0, 0));
}

static void leave_a_torn_letter(struct handles *own)
{
    open_conduit(own);
    expect_equal(post_letter(own, 4, 1), TP_TIMEOUT);
}

/* As plain bytes, so that the reader gives up before the rest is there. */
static void leave_a_half_read_value(struct handles *own)
{
    uint8_t document[256];

    open_conduit(own);
    expect_ok(tp_value_encode(zeros_value(sizeof document - DOCUMENT_OVERHEAD), document,
                              sizeof document));

    tp_endpoint *quitter = attach(own->endpoint, TP_READ);

    expect_ok(tp_endpoint_write(own->endpoint, document, sizeof document / 2, 0, NULL));
    expect_equal(tp_endpoint_read_value(quitter, 0, &(tp_value *){NULL}), TP_WOULD_BLOCK);
    tp_endpoint_free(quitter);
    expect_ok(tp_endpoint_write(own->endpoint, document + sizeof document / 2, sizeof document / 2,
                                0, NULL));
}

/* ---- judgements ---- */

static bool actor_sends(void)
{
    return OBJECT_PLAY->rival == send_second;
}

static bool sends(enum part part)
{
    if (part == SWEEPERS_PART)
        return false;
    return part == PEERS_PART ? OBJECT_PLAY->wait == send_the_rest : actor_sends();
}

/* A reader takes with it what it has begun, and a supervisor what only it can map. */
static bool may_be_missing(uint32_t number)
{
    if (trial->victim == SUPERVISOR)
        return letters_are_large();
    return trial->victim == PEER && !sends(PEERS_PART) && OBJECT_PLAY->variant == LARGE_VALUES &&
           number == 1;
}

static void expect_each_letter_once(void)
{
    const struct object_stage *stage = object_stage();
    bool has_taken_effect = trial->victim == ACTOR && (trial->cut->facts & (COMMITTED | BEGUN));

    for (uint32_t number = 0; number < MOST_LETTERS; number++) {
        uint32_t wanted = number == 1 && has_taken_effect ? actor_sends() : stage->n_sent[number];

        expect_that(stage->n_received[number] == wanted ||
                        (stage->n_received[number] == 0 && may_be_missing(number)),
                    "letter %u arrived %u times", number, stage->n_received[number]);
    }
}

static void expect_all_to_give_up(struct handles *own)
{
    for (enum part part = ACTORS_PART; part < PARTS; part++)
        if (is_live(part) && await_part(part) != TP_OK)
            expect_equal(await_part(part), TP_PROVIDER_FAILURE);
    expect_equal(fetch_letters(own, TP_FOREVER), TP_PROVIDER_FAILURE);
}

/* Before anything else happens that might wake it. */
static void expect_peer_to_wake(void)
{
    if (!is_live(PEERS_PART) || !(trial->cut->facts & COMMITTED))
        return;
    if (!sends(PEERS_PART))
        eventually(object_stage()->n_received[1]);
    else if (!letters_are_large())
        expect_ok(await_part(PEERS_PART));
}

static void expect_end_of_letters(tp_status status)
{
    bool had_attached = !OBJECT_PLAY->attaches_late || trial->cut->party == ACTOR;
    bool has_sender_died =
        OBJECT_PLAY->actor_dies ||
        (had_attached && sends(trial->victim == ACTOR ? ACTORS_PART : PEERS_PART));

    if (conduit_is_channel())
        expect_equal(status, TP_CLOSED);
    else if (has_sender_died || status != TP_END_OF_STREAM)
        expect_equal(status, TP_PROVIDER_FAILURE);
}

static void expect_all_to_go_on(struct handles *own)
{
    expect_peer_to_wake();
    if (is_live(ACTORS_PART) && OBJECT_PLAY->act == give_up_on_first)
        expect_ok(await_part(ACTORS_PART));
    if (!(is_live(PEERS_PART) && !sends(PEERS_PART)) &&
        !(is_live(RIVALS_PART) && !sends(RIVALS_PART)))
        start_sweeper(receive_all, own);
    for (enum part part = ACTORS_PART; part < PARTS; part++)
        if (is_live(part) && sends(part))
            expect_ok(await_part(part));
    expect_ok(post_letter(own, LAST_LETTER, PATIENCE_MS));
    eventually(object_stage()->n_received[LAST_LETTER]);
    expect_ok(end_conduit(own));
    for (enum part part = ACTORS_PART; part < PARTS; part++)
        if (is_live(part) && await_part(part) != TP_OK)
            expect_end_of_letters(await_part(part));
}

static void judge(struct handles *own)
{
    if (trial->victim == SUPERVISOR)
        expect_all_to_give_up(own);
    else
        expect_all_to_go_on(own);
    expect_each_letter_once();
    leave_conduit();
}

/* ---- closing ---- */

static tp_status end_for_all(struct handles *handles)
{
    cue_object_trap();
    return end_conduit(handles);
}

static tp_status stop_reading(struct handles *handles)
{
    cue_object_trap();
    return tp_endpoint_half_close(handles->endpoint, TP_READ);
}

static void judge_close(struct handles *own)
{
    tp_status end =
        OBJECT_PLAY->act == end_for_all && !conduit_is_channel() ? TP_END_OF_STREAM : TP_CLOSED;

    if (is_live(PEERS_PART))
        expect_equal(await_part(PEERS_PART), end);
    if (is_live(ACTORS_PART) && await_part(ACTORS_PART) != TP_OK)
        expect(trial->victim == SUPERVISOR && await_part(ACTORS_PART) == TP_PROVIDER_FAILURE);
    expect_equal(post_letter(own, LAST_LETTER, PATIENCE_MS), TP_CLOSED);
    leave_conduit();
}

/* ---- plays ---- */

#define SENDING(title, conduit) \
    (title), open_conduit, send_first, receive_all, send_second, judge, (conduit)
#define RECEIVING(title, conduit) \
    (title), fill_conduit, receive_one, send_the_rest, receive_all, judge, (conduit)

#define COPYING                                                                       \
    AT(ACTOR, "endpoint.locked", CONTENDED), AT(ACTOR, "endpoint.copied", CONTENDED), \
        AT(ACTOR, "endpoint.committed", COMMITTED), AT(ACTOR, "endpoint.unlocked", COMMITTED)

#define DROPPING                                                                         \
    AT(ACTOR, "endpoint.copied", CONTENDED), AT(ACTOR, "endpoint.committed", CONTENDED), \
        AT(ACTOR, "value.dropped", CONTENDED), AT(ACTOR, "change.flagged", CONTENDED)

/* clang-format off */
static const struct object_play plays[] = {
    {SENDING("write", BYTES),
     .cuts = CUTS(COPYING,
                  WAKING(COMMITTED),
                  AT(ACTOR, "endpoint.role_shown", CONTENDED))},
    {RECEIVING("read", BYTES),
     .cuts = CUTS(COPYING,
                  WAKING(COMMITTED),
                  AT(ACTOR, "endpoint.role_shown", CONTENDED))},
    {SENDING("reserve", LOANS),
     .cuts = CUTS(AT(ACTOR, "loan.lent", CONTENDED),
                  AT(ACTOR, "loan.returned", CONTENDED),
                  AT(ACTOR, "endpoint.committed", COMMITTED))},
    {RECEIVING("peek", LOANS),
     .cuts = CUTS(AT(ACTOR, "loan.lent", CONTENDED),
                  AT(ACTOR, "endpoint.committed", COMMITTED))},
    {SENDING("write_value", VALUES),
     .cuts = CUTS(COPYING)},
    {RECEIVING("read_value", VALUES),
     .cuts = CUTS(COPYING)},
    {SENDING("write_large_value", LARGE_VALUES),
     .cuts = CUTS(AT(ACTOR, "value.start_marked", CONTENDED),
                  AT(ACTOR, "value.marked", CONTENDED),
                  AT(ACTOR, "endpoint.committed", CONTENDED),
                  AT(ACTOR, "endpoint.copied", CONTENDED, .n_passes = 2),
                  AT(ACTOR, "endpoint.committed", CONTENDED, .n_passes = 2),
                  AT(ACTOR, "value.tear_flagged", COMMITTED | CONTENDED))},
    {"read_large_value", open_conduit, receive_one, send_the_rest, receive_all, judge, LARGE_VALUES,
     .cuts = CUTS(AT(ACTOR, "value.start_marked", CONTENDED),
                  AT(ACTOR, "value.marked", CONTENDED),
                  AT(ACTOR, "endpoint.copied", CONTENDED),
                  AT(ACTOR, "endpoint.committed", BEGUN | CONTENDED),
                  AT(ACTOR, "endpoint.committed", BEGUN | CONTENDED, .n_passes = 2),
                  AT(ACTOR, "value.start_marked", COMMITTED | CONTENDED, .n_passes = 1),
                  AT(ACTOR, "value.marked", COMMITTED | CONTENDED, .n_passes = 1))},
    {"give_up_on_a_value", open_conduit, give_up_on_first, NULL, send_second, judge, LARGE_VALUES,
     .cuts = CUTS(AT(ACTOR, "value.tear_noted", CONTENDED),
                  AT(ACTOR, "value.tear_flagged", CONTENDED),
                  AT(ACTOR, "change.flagged", CONTENDED))},
    {"drop_a_torn_value", leave_a_torn_letter, receive_one, send_the_rest, receive_all, judge,
     LARGE_VALUES,
     .cuts = CUTS(DROPPING)},
    {"skip_a_value", leave_a_half_read_value, receive_one, send_the_rest, receive_all, judge,
     LARGE_VALUES,
     .cuts = CUTS(DROPPING)},
    {"wait_for_bytes", open_conduit, receive_one, receive_all, NULL, judge, BYTES,
     .cuts = CUTS(AT(ACTOR, "wait.armed", NOT_BEGUN))},
    {"attach", open_conduit, attach_and_send, receive_all, send_second, judge, BYTES,
     .attaches_late = true,
     .cuts = CUTS(AT(SUPERVISOR, "hold.added", NOT_BEGUN),
                  AT(ACTOR, "hold.granted", NOT_BEGUN))},
    {"die_with_a_loan", open_conduit, die_with_a_loan, receive_all, send_second, judge, LOANS,
     .actor_dies = true,
     .cuts = CUTS(AT(SUPERVISOR, "hold.flagged", CONTENDED),
                  AT(SUPERVISOR, "hold.unlocked", CONTENDED))},
    {"end_the_stream", open_conduit, end_for_all, receive_all, NULL, judge_close, BYTES,
     .cuts = CUTS(AT(SUPERVISOR, "change.flagged", COMMITTED))},
    {"stop_reading", fill_conduit, stop_reading, send_the_rest, NULL, judge_close, BYTES,
     .cuts = CUTS(AT(ACTOR, "change.flagged", COMMITTED),
                  WAKING(COMMITTED))},

    {SENDING("send", CHANNEL_VALUES),
     .cuts = CUTS(AT(ACTOR, "channel.send_locked", CONTENDED),
                  AT(ACTOR, "channel.copied", CONTENDED),
                  AT(ACTOR, "lock.opening", COMMITTED),
                  AT(ACTOR, "lock.opened", COMMITTED),
                  WAKING(COMMITTED))},
    {RECEIVING("receive", CHANNEL_VALUES),
     .cuts = CUTS(AT(ACTOR, "channel.receive_locked", CONTENDED),
                  AT(ACTOR, "channel.copied", CONTENDED),
                  AT(ACTOR, "lock.opening", COMMITTED),
                  AT(ACTOR, "lock.opened", COMMITTED),
                  WAKING(COMMITTED))},
    {"grow", leave_a_small_letter, send_first, NULL, send_second, judge, LARGE_CHANNEL_VALUES,
     .cuts = CUTS(AT(SUPERVISOR, "ring.offered", CONTENDED),
                  AT(ACTOR, "ring.mapped", CONTENDED),
                  AT(ACTOR, "ring.copied", CONTENDED),
                  AT(ACTOR, "ring.changed", CONTENDED),
                  AT(ACTOR, "lock.opened", CONTENDED),
                  AT(ACTOR, "channel.copied", CONTENDED),
                  AT(ACTOR, "lock.opening", COMMITTED, .n_passes = 1))},
    {RECEIVING("receive_from_a_grown_ring", LARGE_CHANNEL_VALUES),
     .cuts = CUTS(AT(ACTOR, "channel.copied", CONTENDED),
                  AT(ACTOR, "lock.opening", COMMITTED | CONTENDED))},
    {"shrink", open_conduit, send_and_exhaust_budget, receive_all, send_second, judge,
     LARGE_CHANNEL_VALUES, .needs_program = true,
     .cuts = CUTS(AT(SUPERVISOR, "ring.shrink_locked", COMMITTED | CONTENDED),
                  AT(SUPERVISOR, "ring.shrunk", COMMITTED | CONTENDED))},
    {"wait_for_a_value", open_conduit, receive_one, receive_all, NULL, judge, CHANNEL_VALUES,
     .cuts = CUTS(AT(ACTOR, "wait.armed", NOT_BEGUN))},
    {"close", open_conduit, end_for_all, receive_all, NULL, judge_close, CHANNEL_VALUES,
     .cuts = CUTS(AT(ACTOR, "change.flagged", COMMITTED),
                  WAKING(COMMITTED))},
};
/* clang-format on */

__attribute__((constructor)) static void add_plays(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(plays); i++)
        add_object_trials(&plays[i], __FILE__);
}
