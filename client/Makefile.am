include_HEADERS = include/taskpool.h
pkginclude_HEADERS = \
	include/taskpool/buffer.h \
	include/taskpool/channel.h \
	include/taskpool/command.h \
	include/taskpool/completion.h \
	include/taskpool/endpoint.h \
	include/taskpool/fiber.h \
	include/taskpool/pool.h \
	include/taskpool/pull.h \
	include/taskpool/runtime.h \
	include/taskpool/scope.h \
	include/taskpool/select.h \
	include/taskpool/status.h \
	include/taskpool/sync.h \
	include/taskpool/task.h \
	include/taskpool/value.h \
	include/taskpool/worker.h
pkgconfig_DATA = client/taskpool.pc

# It is never unloaded, as a thread's end and a worker's faults call into it.
lib_LTLIBRARIES = libtaskpool.la
libtaskpool_la_SOURCES =
libtaskpool_la_LIBADD = libcore.la
libtaskpool_la_LDFLAGS = -version-info 0:0:0 -Wl,-Bsymbolic-functions -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/client/libtaskpool.sym
EXTRA_libtaskpool_la_DEPENDENCIES = client/libtaskpool.sym
EXTRA_DIST += client/libtaskpool.sym

# The library as one object, for a program that must hold all of it.
core-whole.o: libcore.la
	$(AM_V_GEN)$(CC) -r -nostdlib -o $@ -Wl,--whole-archive .libs/libcore.a

# Only tp_* stays global, so that no name of ours can collide with a name of the program's.
libtaskpool.a: core-whole.o
	$(AM_V_GEN)$(OBJCOPY) --wildcard --keep-global-symbol='tp_*' core-whole.o taskpool.o && \
		rm -f $@ && $(AR) crs $@ taskpool.o
staticlibdir = $(libdir)
staticlib_DATA = libtaskpool.a
CLEANFILES += core-whole.o taskpool.o libtaskpool.a

libcore_la_SOURCES += \
	client/channel/channel.c client/channel/channel.h \
	client/channel/hub.c \
	client/channel/queue.c \
	client/channel/ring.c client/channel/ring.h \
	client/channel/select.c \
	client/endpoint/adapter.c client/endpoint/adapter.h \
	client/endpoint/agenda.c \
	client/endpoint/arm.c client/endpoint/arm.h \
	client/endpoint/block.c client/endpoint/block.h \
	client/endpoint/bytes.c client/endpoint/bytes.h \
	client/endpoint/loan.c \
	client/endpoint/operation.c client/endpoint/operation.h \
	client/endpoint/side.c client/endpoint/side.h \
	client/endpoint/read_value.c client/endpoint/values.h client/endpoint/write_value.c \
	client/local/local.c \
	client/object/attachment.c client/object/attachment.h \
	client/object/buffer.c \
	client/object/handle.c client/object/handle.h \
	client/object/hold.c client/object/hold.h \
	client/object/keep.c \
	client/object/line.c client/object/line.h \
	client/object/storage.c client/object/storage.h \
	client/runtime/dial.c client/runtime/dial.h \
	client/runtime/directory.c client/runtime/directory.h \
	client/runtime/handles.c client/runtime/handles.h \
	client/runtime/link.c client/runtime/link.h \
	client/runtime/order.c client/runtime/order.h \
	client/runtime/pump.c client/runtime/pump.h \
	client/runtime/runtime.c client/runtime/runtime.h \
	client/runtime/supervised.c \
	client/runtime/switchboard.c client/runtime/switchboard.h \
	client/station/belonging.c client/station/belonging.h \
	client/station/context.c client/station/context.h \
	client/station/current.h \
	client/station/herald.c client/station/herald.h \
	client/station/outbox.c client/station/outbox.h \
	client/station/post.h \
	client/station/request.c client/station/request.h \
	client/station/station.c client/station/station.h \
	client/station/take.c client/station/take.h \
	client/sync/atomic.c \
	client/sync/group.c \
	client/sync/mutex.c \
	client/task/audience.c client/task/audience.h \
	client/task/await.c client/task/await.h \
	client/task/completion.c client/task/completion.h \
	client/task/detached.c \
	client/task/errands.c client/task/errands.h \
	client/task/events.c \
	client/task/family.c client/task/family.h \
	client/task/pool.c client/task/pool.h \
	client/task/preview.c client/task/preview.h \
	client/task/recover.c client/task/recover.h \
	client/task/requests.c client/task/requests.h \
	client/task/results.c client/task/results.h \
	client/task/scope.c \
	client/task/settle.c client/task/settle.h \
	client/task/state.h \
	client/task/stop.c client/task/stop.h \
	client/task/submit.c client/task/submit.h \
	client/task/task.c \
	client/task/timers.c client/task/timers.h \
	client/task/wake.c client/task/wake.h \
	client/wait/block.c client/wait/block.h \
	client/wait/fiber.c client/wait/fiber.h \
	client/wait/helper.c client/wait/helper.h \
	client/wait/scheduler.c client/wait/scheduler.h \
	client/wait/source.c client/wait/source.h \
	client/wait/wait.c client/wait/wait.h \
	client/worker/builtin.c client/worker/builtin.h \
	client/worker/crew.c client/worker/crew.h \
	client/worker/juggler.c client/worker/juggler.h \
	client/worker/loop.c client/worker/loop.h \
	client/worker/overflow.c client/worker/overflow.h \
	client/worker/proxy.h \
	client/worker/pull.c client/worker/pull.h \
	client/worker/relay.c client/worker/relay.h \
	client/worker/rota.c client/worker/rota.h \
	client/worker/run.c client/worker/run.h \
	client/worker/targets.c client/worker/targets.h \
	client/worker/worker.c client/worker/worker.h

# A program that has this object gets no shadow stack, on which _longjmp cannot change stacks.
client/wait/fiber.lo: override CFLAGS += -fcf-protection=none
