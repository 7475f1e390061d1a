/* The tasks that keep the ledger. A request and a result are letters of mixed size, whose every
 * byte follows from the task's number. As a command, a task is the test program again. */
#pragma once

#include "tests/fault/ledger.h"

/* Has the task do its entry's deed. */
tp_status submit_entry(tp_scope *scope, uint32_t id, bool as_command, int64_t wait_ms,
                       tp_task **task);

uint32_t entry_of_task(const tp_task *task);
bool is_result_of(uint32_t id, const tp_value *value);

/* Of a task or a command that was told to fail. */
bool is_failure_of(uint32_t id, tp_task *task);

/* The path of the test program, for a named pool's workers. */
const char *ledger_program(void);
