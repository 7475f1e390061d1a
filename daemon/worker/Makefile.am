pkglibexec_PROGRAMS += taskpool-worker
taskpool_worker_SOURCES = \
	daemon/worker/command.c daemon/worker/command.h \
	daemon/worker/execute.c daemon/worker/execute.h \
	daemon/worker/launch.c daemon/worker/launch.h \
	daemon/worker/main.c \
	daemon/worker/module.c daemon/worker/module.h \
	daemon/worker/streams.c daemon/worker/streams.h \
	daemon/worker/tree.c daemon/worker/tree.h
# A module must call the copy of the library that runs its tasks, so all of it is exported.
taskpool_worker_LDADD = core-whole.o $(PROTOBUF_C_LIBS)
taskpool_worker_LDFLAGS = '-Wl,--export-dynamic-symbol=tp_*'
