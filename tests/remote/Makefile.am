REMOTE_TESTS = tests/cli/test_remote.py tests/cli/test_remote_security.py
TESTS += $(REMOTE_TESTS)
EXTRA_DIST += $(REMOTE_TESTS) tests/cli/credentials.py tests/cli/remote_support.py

if HAVE_NATS
FARM = \
	tests/remote/farm.c tests/remote/farm.h \
	tests/remote/reports.c tests/remote/reports.h \
	tests/remote/server.c tests/remote/server.h

tests_system_suites_SOURCES += $(FARM) tests/remote/kind.c

TESTS += tests/remote/hosts
check_PROGRAMS += tests/remote/hosts
tests_remote_hosts_SOURCES = \
	$(LEDGER) \
	$(FARM) \
	tests/system/harness/buffers.c \
	tests/system/harness/fibers.c \
	tests/system/harness/records.c \
	tests/remote/bounds.c \
	tests/remote/chaos.c \
	tests/remote/credit.c \
	tests/remote/deaths.c \
	tests/remote/endings.c \
	tests/remote/jobs.c tests/remote/jobs.h \
	tests/remote/junk.c \
	tests/remote/link.c \
	tests/remote/members.c \
	tests/remote/mock.c tests/remote/mock.h \
	tests/remote/relay.c tests/remote/relay.h \
	tests/remote/room.c \
	tests/remote/skip.c \
	tests/remote/values.c
nodist_tests_remote_hosts_SOURCES = proto/bridge.pb-c.c
tests_remote_hosts_CPPFLAGS = $(SYSTEM_CPPFLAGS)
tests_remote_hosts_CFLAGS = $(TESTS_CFLAGS)
tests_remote_hosts_LDFLAGS = -no-install
tests_remote_hosts_LDADD = libtaskpool.la $(CHECK_LIBS) $(PROTOBUF_C_LIBS)
endif
