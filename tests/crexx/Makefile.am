CREXX_TESTS = tests/crexx/test_classes.py tests/crexx/test_programs.py
TESTS += $(CREXX_TESTS)
EXTRA_DIST += $(CREXX_TESTS) tests/crexx/rexx.py tests/crexx/work.crexx tests/crexx/driver.text \
	tests/crexx/endpoints.cases tests/crexx/tasks.cases tests/crexx/values.cases

if HAVE_CREXX
check_PROGRAMS += tests/crexx/peer
check_LTLIBRARIES += tests/crexx/rxtally.la
check_DATA = tests/crexx/work.rxbin
endif

tests_crexx_peer_LDADD = libtaskpool.la
tests_crexx_peer_LDFLAGS = -no-install
tests_crexx_rxtally_la_SOURCES = tests/crexx/rxtally.c
tests_crexx_rxtally_la_CPPFLAGS = $(AM_CPPFLAGS) $(CREXX_CPPFLAGS)
tests_crexx_rxtally_la_LDFLAGS = -module -avoid-version -shrext .rxplugin -rpath $(abs_builddir)

tests/%.rxbin: tests/%.crexx crexx/rxtaskpool.rxbin
	$(AM_V_GEN)$(call crexx_compile,crexx)
CLEANFILES += tests/*/*.rxas tests/*/*.rxbin
