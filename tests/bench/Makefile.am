# Only `make bench` builds these, so that nothing else needs the peers.
bench_modules = \
	tests/bench/gthreadpool.la \
	tests/bench/iceoryx.la \
	tests/bench/libuv.la \
	tests/bench/nats-c.la \
	tests/bench/zeromq.la
.PHONY: bench
bench: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/bench/bench$(EXEEXT) $(bench_modules) tests/bench/pingpong \
		$(if $(CREXX_BIN),tests/bench/crexx.rxbin)

EXTRA_PROGRAMS += tests/bench/bench
tests_bench_bench_SOURCES = \
	tests/bench/accounts.c tests/bench/accounts.h \
	tests/bench/bench.c \
	tests/bench/cases.c \
	tests/bench/chore.c tests/bench/chore.h \
	tests/bench/chore_lives.c \
	tests/bench/chore_scopes.c \
	tests/bench/chore_sync.c \
	tests/bench/chore_work.c \
	tests/bench/commands.c \
	tests/bench/crexx.c \
	tests/bench/daemon.c tests/bench/daemon.h \
	tests/bench/echo.c tests/bench/echo.h \
	tests/bench/floor.c \
	tests/bench/floor_stream.c \
	tests/bench/footprint.c \
	tests/bench/gearman.c \
	tests/bench/go.c \
	tests/bench/inbox.c tests/bench/inbox.h \
	tests/bench/kernel_stream.c \
	tests/bench/line.c tests/bench/line.h \
	tests/bench/named.c \
	tests/bench/nats.c tests/bench/nats.h \
	tests/bench/ours.c tests/bench/ours.h \
	tests/bench/ours_pingpong.c \
	tests/bench/ours_queue.c \
	tests/bench/ours_socket.c \
	tests/bench/ours_stream.c \
	tests/bench/ours_values.c \
	tests/bench/parked.c \
	tests/bench/process.c tests/bench/process.h \
	tests/bench/protobuf.c \
	tests/bench/queue.c tests/bench/queue.h \
	tests/bench/remote.c \
	tests/bench/request.c tests/bench/request.h \
	tests/bench/respawn.c \
	tests/bench/roundtrip.c \
	tests/bench/shell.c \
	tests/bench/socketpair.c \
	tests/bench/startup.c \
	tests/bench/stream.c tests/bench/stream.h \
	tests/bench/sweeps.c \
	tests/bench/throughput.c \
	tests/bench/timing.c tests/bench/timing.h \
	tests/bench/trial.h \
	tests/bench/values.c tests/bench/values.h
nodist_tests_bench_bench_SOURCES = tests/bench/shapes.pb-c.c tests/bench/shapes.pb-c.h \
	proto/control.pb-c.c
tests_bench_bench_CPPFLAGS = $(AM_CPPFLAGS) \
	-DBENCH_BUILDDIR='"$(abs_builddir)"' -DBENCH_SRCDIR='"$(abs_srcdir)"' \
	$(if $(CREXX_BIN),-DHAVE_CREXX)
tests_bench_bench_LDADD = libtaskpool.la libcalls.la $(PROTOBUF_C_LIBS)
tests_bench_bench_LDFLAGS = -no-install -export-dynamic

BUILT_SOURCES += tests/bench/shapes.pb-c.h
tests/bench/shapes.pb-c.h: tests/bench/shapes.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/tests/bench/shapes.proto
tests/bench/shapes.pb-c.c: tests/bench/shapes.pb-c.h

EXTRA_LTLIBRARIES = $(bench_modules)
bench_module_flags = -module -avoid-version -rpath $(abs_builddir)

# Asked for here and not by configure, as GLib may be installed after it has run.
GLIB_CFLAGS = $(patsubst -I%,-isystem%,$(shell $(PKG_CONFIG) --silence-errors --cflags-only-I glib-2.0))
tests_bench_gthreadpool_la_SOURCES = tests/bench/gthreadpool.c
tests_bench_gthreadpool_la_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
tests_bench_gthreadpool_la_LIBADD = -lglib-2.0
tests_bench_gthreadpool_la_LDFLAGS = $(bench_module_flags)

# iceoryx has no pkg-config file, and keeps its headers under its version.
ICEORYX_CFLAGS = $(addprefix -isystem,$(wildcard /usr/local/include/iceoryx/v* /usr/include/iceoryx/v*))
tests_bench_iceoryx_la_SOURCES = tests/bench/iceoryx.c
tests_bench_iceoryx_la_CPPFLAGS = $(AM_CPPFLAGS) $(ICEORYX_CFLAGS)
tests_bench_iceoryx_la_LIBADD = -liceoryx_binding_c
tests_bench_iceoryx_la_LDFLAGS = $(bench_module_flags)

tests_bench_libuv_la_SOURCES = tests/bench/libuv.c
tests_bench_libuv_la_LIBADD = -luv
tests_bench_libuv_la_LDFLAGS = $(bench_module_flags)

tests_bench_nats_c_la_SOURCES = tests/bench/nats_c.c
tests_bench_nats_c_la_LIBADD = -lnats
tests_bench_nats_c_la_LDFLAGS = $(bench_module_flags)

tests_bench_zeromq_la_SOURCES = tests/bench/zeromq.c
tests_bench_zeromq_la_LIBADD = -lzmq
tests_bench_zeromq_la_LDFLAGS = $(bench_module_flags)

# Go's cache goes where `make clean` finds it, and not in the user's home.
tests/bench/pingpong: tests/bench/pingpong.go
	$(AM_V_GEN)GOCACHE='$(abs_builddir)/tests/bench/.libs/go' go build -o $@ $(srcdir)/tests/bench/pingpong.go

EXTRA_DIST += tests/bench/pingpong.go tests/bench/processpool.py tests/bench/shapes.proto \
	tests/bench/shell.sh
EXTRA_DIST += tests/bench/crexx.crexx tests/bench/figures.py
CLEANFILES += tests/bench/bench$(EXEEXT) tests/bench/pingpong $(bench_modules) \
	$(nodist_tests_bench_bench_SOURCES)
