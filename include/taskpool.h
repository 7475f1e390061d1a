/* libtaskpool: run a function or a command in another process, and always learn how it ended.
 * See taskpool(7). */
#ifndef TASKPOOL_H
#define TASKPOOL_H

#include <taskpool/admin.h>
#include <taskpool/buffer.h>
#include <taskpool/channel.h>
#include <taskpool/codec.h>
#include <taskpool/command.h>
#include <taskpool/completion.h>
#include <taskpool/endpoint.h>
#include <taskpool/fiber.h>
#include <taskpool/limits.h>
#include <taskpool/pool.h>
#include <taskpool/provider.h>
#include <taskpool/pull.h>
#include <taskpool/runtime.h>
#include <taskpool/scope.h>
#include <taskpool/select.h>
#include <taskpool/status.h>
#include <taskpool/sync.h>
#include <taskpool/task.h>
#include <taskpool/value.h>
#include <taskpool/worker.h>

#endif
