# For the builds that tests/sanitizer/run makes. See docs/sanitizers.md.
EXTRA_DIST += tests/sanitizer/run tests/sanitizer/reports.c tests/system/harness/sanitizer.h
dist_docs_DATA += docs/sanitizers.md

# What tests no code of the library's or the daemon's, or has a build of its own.
NOT_SANITIZED = tests/crexx/% tests/fault/steps/% tests/manual/% tests/model/%

# The system suites in which threads meet. ThreadSanitizer has no room for the ten thousand fibers
# of the suite `fiber`.
THREADED_SUITES = channel-crowds concurrency endpoint-crowds endpoint-interrupts endpoint-loans \
	endpoint-operations endpoint-waits event-loop fiber-blocking fiber-parking fiber-pools \
	fiber-stops hub lifetime lifetime-deadlock local nesting scope select select-sources \
	sync-group sync-mutex sync-waits task threads

EXTRA_PROGRAMS += tests/sanitizer/threaded
CLEANFILES += tests/sanitizer/threaded
THREADED_OBJECTS = $(filter tests/system/harness/% $(addprefix %suites-,$(THREADED_SUITES:=.o)), \
	$(tests_system_suites_OBJECTS))
tests_sanitizer_threaded_SOURCES =
tests_sanitizer_threaded_LDFLAGS = -no-install
tests_sanitizer_threaded_LDADD = $(THREADED_OBJECTS) libtaskpool.la $(CHECK_LIBS)

# The tests' own code is most of what there is to compile, and little of what runs.
tests/cli/%.o tests/fault/%.o tests/remote/%.o tests/system/%.o tests/unit/%.o: \
	override CFLAGS += $(QUICK_CFLAGS)
tests/system/harness/%objects.o: override CFLAGS += $(if $(QUICK_CFLAGS),-O1)

.PHONY: check-address check-thread
check-address:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(filter-out $(NOT_SANITIZED),$(TESTS))' \
		check_PROGRAMS='$(filter-out $(NOT_SANITIZED),$(check_PROGRAMS))' \
		check_LIBRARIES='$(filter-out $(NOT_SANITIZED),$(check_LIBRARIES))'
check-thread: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) taskpoold taskpool-worker tests/sanitizer/threaded \
		tests/system/fixtures/module-1.la tests/system/fixtures/module-2.la \
		tests/system/fixtures/program-1
	tests/sanitizer/threaded
