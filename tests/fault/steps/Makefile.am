# A second library and daemon, in which a process can be stopped at each step: proto/base/step.h.
check_LIBRARIES = tests/fault/steps/libstepped.a
tests_fault_steps_libstepped_a_SOURCES = $(libcore_la_SOURCES) $(SYSTEM_BOARD) \
	tests/fault/steps/hook.c tests/fault/steps/hook.h
nodist_tests_fault_steps_libstepped_a_SOURCES = $(nodist_libcore_la_SOURCES)
tests_fault_steps_libstepped_a_CFLAGS = $(AM_CFLAGS) -fcf-protection=none

check_PROGRAMS += tests/fault/steps/taskpoold
tests_fault_steps_taskpoold_SOURCES = $(taskpoold_SOURCES)
tests_fault_steps_taskpoold_CFLAGS = $(AM_CFLAGS)
tests_fault_steps_taskpoold_LDADD = libconfig.la libconfine.la tests/fault/steps/libstepped.a \
	$(PROTOBUF_C_LIBS) $(LIBEVENT_LIBS)

TESTS += tests/fault/steps/suites
check_PROGRAMS += tests/fault/steps/suites
tests_fault_steps_suites_SOURCES = \
	tests/system/harness/actors.c \
	tests/system/harness/endpoints.c \
	tests/system/harness/expect.c \
	tests/system/harness/fibers.c \
	tests/system/harness/files.c \
	tests/system/harness/harness.c \
	tests/system/harness/main.c \
	tests/system/harness/named.c \
	tests/system/harness/objects.c \
	tests/system/harness/processes.c \
	tests/system/harness/service.c \
	tests/system/harness/targets.c \
	tests/fault/steps/calls.c \
	tests/fault/steps/conduit.c tests/fault/steps/conduit.h \
	tests/fault/steps/conduits.c \
	tests/fault/steps/coverage.c \
	tests/fault/steps/garble.c tests/fault/steps/garble.h \
	tests/fault/steps/object-trial.c tests/fault/steps/object-trial.h \
	tests/fault/steps/races.c \
	tests/fault/steps/sync.c \
	tests/fault/steps/task-client.c \
	tests/fault/steps/task-trial.c tests/fault/steps/task-trial.h \
	tests/fault/steps/tasks.c \
	tests/fault/steps/trap.c tests/fault/steps/trap.h \
	tests/fault/steps/trial.c tests/fault/steps/trial.h
tests_fault_steps_suites_CPPFLAGS = $(SYSTEM_CPPFLAGS)
tests_fault_steps_suites_CFLAGS = $(TESTS_CFLAGS)
tests_fault_steps_suites_LDADD = tests/fault/steps/libstepped.a $(PROTOBUF_C_LIBS) $(CHECK_LIBS)

# Unoptimised, since it takes longer to build than to run.
$(tests_fault_steps_libstepped_a_OBJECTS) $(tests_fault_steps_taskpoold_OBJECTS) \
$(tests_fault_steps_suites_OBJECTS): override CFLAGS += -DWITH_STEPS -O0 -U_FORTIFY_SOURCE
