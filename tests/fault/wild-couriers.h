/* Traffic on shared objects: one thread sends letters down a channel, and another, on a connection
 * of its own, brings them back through an endpoint. */
#pragma once

#include "tests/fault/ledger.h"

struct circuit;

/* A sheltered circuit waits without limit, and every letter must come back. An exposed one is for a
 * wild peer to attach to: there, any call may fail, but it must return. */
struct circuit *start_circuit(bool is_exposed);
void await_laps(struct circuit *circuit);
void stop_circuit(struct circuit *circuit);

/* Its references, as an array. */
const tp_value *circuit_references(const struct circuit *circuit);

/* Uses the objects, so that all their memory is mapped, and keeps them. One that has been damaged
 * may refuse. */
void attach_circuit(tp_runtime *on, const tp_value *references);
