SYSTEM_CPPFLAGS = $(AM_CPPFLAGS) -DBUILD_DIRECTORY='"$(abs_builddir)"' -DSRCDIR='"$(abs_srcdir)"'
SYSTEM_MODULE_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)
SYSTEM_BOARD = tests/system/harness/board.c tests/system/harness/board.h
SYSTEM_TARGETS = $(SYSTEM_BOARD) tests/system/harness/targets.c tests/system/harness/targets.h

TESTS += tests/system/suites
check_PROGRAMS += tests/system/suites
tests_system_suites_SOURCES = \
	$(SYSTEM_TARGETS) \
	tests/system/harness/actors.c \
	tests/system/harness/actors.h \
	tests/system/harness/buffers.c \
	tests/system/harness/buffers.h \
	tests/system/harness/calls.c \
	tests/system/harness/damage.c \
	tests/system/harness/damage.h \
	tests/system/harness/distance.h \
	tests/system/harness/endpoints.c \
	tests/system/harness/endpoints.h \
	tests/system/harness/expect.c \
	tests/system/harness/expect.h \
	tests/system/harness/fibers.c \
	tests/system/harness/fibers.h \
	tests/system/harness/files.c \
	tests/system/harness/files.h \
	tests/system/harness/harness.c \
	tests/system/harness/harness.h \
	tests/system/harness/main.c \
	tests/system/harness/objects.c \
	tests/system/harness/objects.h \
	tests/system/harness/processes.c \
	tests/system/harness/processes.h \
	tests/system/harness/records.c \
	tests/system/harness/records.h \
	tests/system/harness/roles.c \
	tests/system/harness/service.c \
	tests/system/harness/service.h \
	tests/system/harness/steps.c \
	tests/system/harness/steps.h \
	tests/system/access.c \
	tests/system/admission.c \
	tests/system/arguments.c \
	tests/system/buffer-sharing.c \
	tests/system/buffer-tasks.c \
	tests/system/buffer.c \
	tests/system/channel-crowds.c \
	tests/system/channel-deaths.c \
	tests/system/channel-faults.c \
	tests/system/channel-footprint.c \
	tests/system/channel-values.c \
	tests/system/channel.c \
	tests/system/clock.c \
	tests/system/codec.c \
	tests/system/completion.c \
	tests/system/concurrency.c \
	tests/system/context.c \
	tests/system/crash.c \
	tests/system/daemon.c \
	tests/system/deadline.c \
	tests/system/drain.c \
	tests/system/endpoint-churn.c \
	tests/system/endpoint-crowds.c \
	tests/system/endpoint-deaths.c \
	tests/system/endpoint-faults.c \
	tests/system/endpoint-handover.c \
	tests/system/endpoint-interrupts.c \
	tests/system/endpoint-items.c \
	tests/system/endpoint-limits.c \
	tests/system/endpoint-loans.c \
	tests/system/endpoint-model.c \
	tests/system/endpoint-operations.c \
	tests/system/endpoint-tasks.c \
	tests/system/endpoint-values.c \
	tests/system/endpoint-waits.c \
	tests/system/endpoint.c \
	tests/system/event-loop.c \
	tests/system/factory.c \
	tests/system/fiber-blocking.c \
	tests/system/fiber-fairness.c \
	tests/system/fiber-limits.c \
	tests/system/fiber-parking.c \
	tests/system/fiber-pools.c \
	tests/system/fiber-results.c \
	tests/system/fiber-sharing.c \
	tests/system/fiber-stack.c \
	tests/system/fiber-stops.c \
	tests/system/fiber.c \
	tests/system/footprint.c \
	tests/system/health.c \
	tests/system/hub.c \
	tests/system/inherit.c \
	tests/system/kill.c \
	tests/system/lifetime-deadlock.c \
	tests/system/lifetime-detached.c \
	tests/system/lifetime.c \
	tests/system/limits.c \
	tests/system/local.c \
	tests/system/log.c \
	tests/system/loss.c \
	tests/system/nesting.c \
	tests/system/output.c \
	tests/system/payload.c \
	tests/system/program.c \
	tests/system/protocol.c \
	tests/system/provider-close.c \
	tests/system/provider-document.c \
	tests/system/provider-endpoint.c \
	tests/system/provider-open.c \
	tests/system/provider-task.c \
	tests/system/quota.c \
	tests/system/reference.c \
	tests/system/runtime.c \
	tests/system/scope.c \
	tests/system/select-sources.c \
	tests/system/select.c \
	tests/system/sync-atomic.c \
	tests/system/sync-group.c \
	tests/system/sync-handles.c \
	tests/system/sync-loss.c \
	tests/system/sync-mutex.c \
	tests/system/sync-waits.c \
	tests/system/task.c \
	tests/system/threads.c \
	tests/system/wild-board.c \
	tests/system/wild.c
tests_system_suites_CPPFLAGS = $(SYSTEM_CPPFLAGS)
tests_system_suites_CFLAGS = $(TESTS_CFLAGS)
tests_system_suites_LDFLAGS = -no-install
tests_system_suites_LDADD = libtaskpool.la $(CHECK_LIBS)

check_PROGRAMS += tests/system/fixtures/forgetful
tests_system_fixtures_forgetful_SOURCES = tests/system/fixtures/forgetful.c $(SYSTEM_BOARD)
tests_system_fixtures_forgetful_LDFLAGS = -no-install
tests_system_fixtures_forgetful_LDADD = libtaskpool.la

check_PROGRAMS += tests/system/fixtures/program-1
tests_system_fixtures_program_1_SOURCES = tests/system/fixtures/program.c $(SYSTEM_TARGETS)
tests_system_fixtures_program_1_CPPFLAGS = $(AM_CPPFLAGS) -DFIXTURE_VERSION=1
tests_system_fixtures_program_1_LDFLAGS = -no-install
tests_system_fixtures_program_1_LDADD = libtaskpool.la

check_LTLIBRARIES += tests/system/fixtures/module-1.la
tests_system_fixtures_module_1_la_SOURCES = tests/system/fixtures/module.c
tests_system_fixtures_module_1_la_CPPFLAGS = $(AM_CPPFLAGS) -DFIXTURE_VERSION=1
tests_system_fixtures_module_1_la_LDFLAGS = $(SYSTEM_MODULE_LDFLAGS)
tests_system_fixtures_module_1_la_LIBADD = libtaskpool.la

check_PROGRAMS += tests/system/fixtures/program-2
tests_system_fixtures_program_2_SOURCES = tests/system/fixtures/program.c $(SYSTEM_TARGETS)
tests_system_fixtures_program_2_CPPFLAGS = $(AM_CPPFLAGS) -DFIXTURE_VERSION=2
tests_system_fixtures_program_2_LDFLAGS = -no-install
tests_system_fixtures_program_2_LDADD = libtaskpool.la

check_LTLIBRARIES += tests/system/fixtures/module-2.la
tests_system_fixtures_module_2_la_SOURCES = tests/system/fixtures/module.c
tests_system_fixtures_module_2_la_CPPFLAGS = $(AM_CPPFLAGS) -DFIXTURE_VERSION=2
tests_system_fixtures_module_2_la_LDFLAGS = $(SYSTEM_MODULE_LDFLAGS)
tests_system_fixtures_module_2_la_LIBADD = libtaskpool.la

check_LTLIBRARIES += tests/system/fixtures/wall-clock.la
tests_system_fixtures_wall_clock_la_SOURCES = tests/system/fixtures/wall-clock.c
tests_system_fixtures_wall_clock_la_LDFLAGS = $(SYSTEM_MODULE_LDFLAGS)
