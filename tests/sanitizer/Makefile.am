# For the builds that tests/sanitizer/run makes. Nothing else asks for these targets.
EXTRA_DIST += tests/sanitizer/run tests/sanitizer/reports.c tests/system/harness/sanitizer.h

# What tests no code of the library's or the daemon's, or has a build of its own.
NOT_SANITIZED = tests/manual/% tests/model/% tests/fault/steps%

# The system suites in which threads meet.
THREADED_SUITES = channel-crowds concurrency endpoint-crowds endpoint-interrupts endpoint-loans \
	endpoint-operations endpoint-waits event-loop fiber fiber-blocking fiber-parking fiber-pools \
	fiber-stops hub lifetime lifetime-deadlock local nesting scope select select-sources \
	sync-group sync-mutex sync-waits task threads

EXTRA_PROGRAMS += tests/sanitizer/threaded
CLEANFILES += tests/sanitizer/threaded
THREADED_OBJECTS = $(filter tests/system/harness/% $(THREADED_SUITES:%=tests/system/suites-%.o), \
	$(tests_system_suites_OBJECTS))
tests_sanitizer_threaded_SOURCES =
tests_sanitizer_threaded_LDFLAGS = -no-install
tests_sanitizer_threaded_LDADD = $(THREADED_OBJECTS) libtaskpool.la $(CHECK_LIBS)

# The tests' own code is most of what there is to compile, and little of what runs.
tests/cli/%.o tests/fault/%.o tests/system/%.o tests/unit/%.o: override CFLAGS += $(QUICK_CFLAGS)

.PHONY: check-address check-thread
check-address:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(filter-out $(NOT_SANITIZED),$(TESTS))' \
		check_PROGRAMS='$(filter-out $(NOT_SANITIZED),$(check_PROGRAMS))'
check-thread: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) taskpoold taskpool-worker $(check_LTLIBRARIES) tests/sanitizer/threaded
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS=tests/sanitizer/threaded check_PROGRAMS=
