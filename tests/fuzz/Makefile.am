# A fuzzer is built only on demand, by clang: see tests/fuzz/run.
FUZZ_LIBS = tests/fuzz/libfuzz.a libjson.a libcore.la $(JANSSON_LIBS)

FUZZ_GATEWAY = $(filter-out %/main.o,$(taskpool_gateway_OBJECTS))
FUZZ_DAEMON = $(filter-out %/main.o,$(taskpoold_OBJECTS))
stand_ins = $(foreach name,$(1),-Xlinker --wrap=$(name))

FUZZERS = tests/fuzz/value
tests_fuzz_value_LDADD = $(FUZZ_LIBS)
FUZZERS += tests/fuzz/json
tests_fuzz_json_LDADD = $(FUZZ_LIBS)
FUZZERS += tests/fuzz/reference
tests_fuzz_reference_LDADD = $(FUZZ_LIBS)
FUZZERS += tests/fuzz/config
tests_fuzz_config_LDADD = libconfig.la libconfine.la $(FUZZ_LIBS)
FUZZERS += tests/fuzz/frames
tests_fuzz_frames_LDADD = $(FUZZ_GATEWAY) libcalls.la $(FUZZ_LIBS)
FUZZERS += tests/fuzz/gateway
tests_fuzz_gateway_LDADD = $(FUZZ_GATEWAY) libcalls.la $(FUZZ_LIBS)
tests_fuzz_gateway_LDFLAGS = $(AM_LDFLAGS) \
	$(call stand_ins,helper_find tp_pool_attach tp_pool_process tp_pool_threads)
EXTRA_tests_fuzz_gateway_DEPENDENCIES = taskpoold
FUZZERS += tests/fuzz/supervisor
tests_fuzz_supervisor_LDADD = $(FUZZ_DAEMON) libconfig.la libconfine.la $(FUZZ_LIBS) $(LIBEVENT_LIBS)
tests_fuzz_supervisor_LDFLAGS = $(AM_LDFLAGS) $(call stand_ins,helper_find loop_run \
	peers_admit program_start program_start_helper reaper_adopt reaper_kill setitimer)
FUZZERS += tests/fuzz/submitter
tests_fuzz_submitter_LDADD = $(FUZZ_LIBS)
tests_fuzz_submitter_LDFLAGS = $(AM_LDFLAGS) $(call stand_ins,wire_send)
FUZZERS += tests/fuzz/worker
tests_fuzz_worker_LDADD = $(FUZZ_LIBS)
tests_fuzz_worker_LDFLAGS = $(AM_LDFLAGS) $(call stand_ins,_exit wait_once)
FUZZERS += tests/fuzz/boards
tests_fuzz_boards_LDADD = $(FUZZ_LIBS)
tests_fuzz_boards_LDFLAGS = $(AM_LDFLAGS) $(call stand_ins,clock_gettime)
if HAVE_NATS
FUZZERS += tests/fuzz/bridge
tests_fuzz_bridge_LDADD = libbridge.la $(FUZZ_LIBS)
endif

EXTRA_LIBRARIES = tests/fuzz/libfuzz.a
tests_fuzz_libfuzz_a_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/ledger.c tests/fuzz/ledger.h \
	tests/fuzz/rules.c tests/fuzz/rules.h \
	tests/fuzz/script.c tests/fuzz/script.h \
	daemon/gateway/fields.c \
	tests/unit/random.c tests/unit/unit.c
tests_fuzz_libfuzz_a_CFLAGS = $(TESTS_CFLAGS)

EXTRA_PROGRAMS += $(FUZZERS)
CLEANFILES += $(FUZZERS) tests/fuzz/libfuzz.a
EXTRA_DIST += tests/fuzz/run tests/fuzz/values.h
$(FUZZERS): private AM_LDFLAGS += -fsanitize=fuzzer
tests/fuzz/%.o: private AM_CFLAGS = $(TESTS_CFLAGS) -DBUILD_DIRECTORY='"$(abs_builddir)"'

.PHONY: fuzzers list-fuzzers
fuzzers: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) $(FUZZERS)
list-fuzzers:
	@echo $(notdir $(FUZZERS))
