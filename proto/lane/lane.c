#include "proto/lane/lane.h"

#include <sys/param.h>
#include <sys/stat.h>

#include <taskpool/pool.h>

#include "proto/base/error.h"

enum {
    MIN_SLOTS = 64,
    MAX_ENTRIES = 4096, /* past that many, a worker asks for its results to be collected */
};

#define MIN_REQUEST_BUDGET ((size_t)256 << 20)
#define RESULT_ARENA_SIZE ((size_t)64 << 20)
#define LARGEST_SHRUNKEN_RESULT ((size_t)16 << 10)

static size_t slots_offset(const struct lane *lane)
{
    return sizeof(struct requests_header) + lane->n_seats * sizeof(struct seat_grant);
}

static size_t reasons_offset(const struct lane *lane)
{
    return slots_offset(lane) + lane->n_slots * sizeof(struct request_slot);
}

static size_t stops_offset(const struct lane *lane)
{
    return reasons_offset(lane) + lane->n_slots * sizeof(struct cancel_reason);
}

static size_t vetoes_offset(const struct lane *lane)
{
    return stops_offset(lane) + lane->n_slots * sizeof(uint32_t);
}

static size_t arena_offset(const struct lane *lane)
{
    return round_up(vetoes_offset(lane) + lane->n_slots * sizeof(uint64_t), MEMORY_GRAIN);
}

static size_t groups_offset(const struct lane *lane)
{
    return sizeof(struct claims_header) + lane->n_slots * sizeof(uint64_t);
}

static size_t holdings_offset(const struct lane *lane)
{
    return sizeof(struct seat_header) + lane->n_entries * sizeof(struct result_entry);
}

static size_t result_arena_offset(const struct lane *lane)
{
    return round_up(holdings_offset(lane) + (lane->n_slots + 1) * sizeof(uint64_t), MEMORY_GRAIN);
}

static void size_results(struct lane *lane, size_t arena_size, size_t largest)
{
    lane->result_arena_size = arena_size;
    lane->largest_result = largest;
    lane->seat_size = result_arena_offset(lane) + arena_size;
}

tp_status lane_init(struct lane *lane, struct lane_shape shape)
{
    uint32_t workers = shape.number != 0 ? 1 : shape.workers;
    uint32_t admission = shape.admission;

    if (workers < 1 || workers > TP_MAX_WORKERS)
        return error_set(TP_INVALID_ARGUMENT, "a pool takes 1 to %d workers, not %u",
                         TP_MAX_WORKERS, workers);
    if (admission < 1 || admission > TP_MAX_ADMISSION)
        return error_set(TP_INVALID_ARGUMENT, "a pool takes an admission of 1 to %d, not %u",
                         TP_MAX_ADMISSION, admission);

    *lane = (struct lane){.n_seats = shape.number != 0 ? TP_MAX_WORKERS : workers,
                          .admission = admission,
                          .number = shape.number,
                          .n_slots = 1};
    /* With half the slots free, a submit skips one at most, on average. */
    for (; lane->n_slots < MAX(MIN_SLOTS, 2 * admission); lane->n_slots *= 2)
        lane->lap_shift++;
    lane->first_ticket = lane_ticket_of(shape.number) + lane->n_slots;
    lane->n_entries = MIN(lane->n_slots, MAX_ENTRIES);
    lane->request_budget =
        MIN(admission * LARGEST_REQUEST, MAX(MIN_REQUEST_BUDGET, workers * LARGEST_REQUEST));
    lane->arena_size = round_up(lane->request_budget + lane->request_budget / 4, MEMORY_GRAIN);
    lane->requests_size = arena_offset(lane) + lane->arena_size;
    lane->claims_size = groups_offset(lane) + (admission + 1) * sizeof(uint32_t);
    size_results(lane, RESULT_ARENA_SIZE, LARGEST_RESULT);
    return TP_OK;
}

size_t lane_largest_file(const struct lane *lane)
{
    return MAX(lane->requests_size, lane->n_seats * lane->seat_size);
}

static void shrink(struct lane *lane, size_t room)
{
    size_results(lane, MEMORY_GRAIN, LARGEST_SHRUNKEN_RESULT);
    if (lane->requests_size <= room)
        return;
    lane->requests_size = MAX(room & ~(MEMORY_GRAIN - 1), arena_offset(lane) + MEMORY_GRAIN);
    lane->arena_size = lane->requests_size - arena_offset(lane);
    lane->request_budget = MIN(lane->request_budget, lane->arena_size);
}

void lane_shrink(struct lane *lane, size_t room)
{
    if (lane_largest_file(lane) > room)
        shrink(lane, room);
}

void lane_follow_files(struct lane *lane, int requests, int results)
{
    struct stat file;

    if (fstat(results, &file) == 0 && (size_t)file.st_size < lane->n_seats * lane->seat_size &&
        fstat(requests, &file) == 0)
        shrink(lane, (size_t)file.st_size);
}

static tp_status explain(const struct lane *lane, tp_status status)
{
    if (status != TP_RESOURCE_EXHAUSTED || lane->number != 0)
        return status;
    return error_set(status, "%s; the whole pool reserves %zu MiB", tp_last_error(),
                     (lane_mapped_size(lane, lane->n_seats) >> 20) + 1);
}

tp_status lane_map(struct lane *lane, int requests, int claims, bool may_write_requests)
{
    tp_status status =
        memory_map(&lane->requests_mapping, requests, 0, lane->requests_size, may_write_requests);

    if (status == TP_OK)
        status = memory_map(&lane->claims_mapping, claims, 0, lane->claims_size, true);
    if (status != TP_OK)
        return explain(lane, status);

    uint8_t *bytes = lane->requests_mapping.bytes;
    lane->requests = (void *)bytes;
    lane->grants = (void *)(lane->requests + 1);
    lane->slots = (void *)(bytes + slots_offset(lane));
    lane->reasons = (void *)(bytes + reasons_offset(lane));
    lane->stops = (void *)(bytes + stops_offset(lane));
    lane->vetoes = (void *)(bytes + vetoes_offset(lane));
    lane->arena = bytes + arena_offset(lane);

    bytes = lane->claims_mapping.bytes;
    lane->bells = (void *)bytes;
    lane->claims = (void *)(lane->bells + 1);
    lane->groups = (void *)(bytes + groups_offset(lane));
    return TP_OK;
}

tp_status lane_map_results(const struct lane *lane, struct mapping *mapping, int results,
                           uint32_t first_seat, uint32_t n_seats, bool as_worker)
{
    return explain(lane, memory_map(mapping, results, first_seat * lane->seat_size,
                                    n_seats * lane->seat_size, as_worker));
}

void lane_unmap(struct lane *lane)
{
    memory_unmap(&lane->requests_mapping);
    memory_unmap(&lane->claims_mapping);
    memory_unmap(&lane->results_mapping);
}

size_t lane_mapped_size(const struct lane *lane, uint32_t n_seats)
{
    return lane->requests_size + round_up(lane->claims_size, MEMORY_GRAIN) +
           n_seats * lane->seat_size;
}

struct seat_area lane_seat_area(const struct lane *lane, const struct mapping *results,
                                uint32_t index)
{
    uint8_t *bytes = results->bytes + index * lane->seat_size;

    return (struct seat_area){
        .header = (void *)bytes,
        .entries = (void *)(bytes + sizeof(struct seat_header)),
        .holdings = (void *)(bytes + holdings_offset(lane)),
        .arena = bytes + result_arena_offset(lane),
        .arena_size = lane->result_arena_size,
    };
}
