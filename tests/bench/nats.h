/* The NATS server that every subject of a case shares the settings of. */
#pragma once

/* Starts one for this trial, and gives its URL once it listens. */
const char *nats_start_server(void);
