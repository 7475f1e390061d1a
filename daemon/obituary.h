/* A worker's end, in words. */
#pragma once

#include "proto/base/error.h"
#include "proto/control/control.h"

/* For the log. NULL if it has left as it should. */
const char *obituary_write(const Control__WorkerEnded *report, bool is_closing,
                           char text[ERROR_TEXT_SIZE]);

/* Why it did not start: one line, with the end of its stderr, which most often has the cause. */
void obituary_explain_failure(const Control__WorkerEnded *report, char text[ERROR_TEXT_SIZE]);
