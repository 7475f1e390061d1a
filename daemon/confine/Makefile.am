noinst_LTLIBRARIES += libconfine.la
libconfine_la_SOURCES = \
	daemon/confine/calls.c daemon/confine/calls.h \
	daemon/confine/confinement.c daemon/confine/confinement.h \
	daemon/confine/filter.h \
	daemon/confine/meter.c daemon/confine/meter.h \
	daemon/confine/policy.h \
	daemon/confine/ruleset.c daemon/confine/ruleset.h \
	daemon/confine/usage.c daemon/confine/usage.h
if HAVE_SECCOMP
libconfine_la_SOURCES += daemon/confine/filter.c
AM_CPPFLAGS += $(SECCOMP_CFLAGS)
else
libconfine_la_SOURCES += daemon/confine/filter-absent.c
endif

dist_man_MANS += man/tp_limits.3
dist_docs_DATA += docs/security.md

libcore_la_SOURCES += \
	client/station/confine.c client/station/confine.h \
	proto/base/landlock.h \
	proto/base/resident.h \
	proto/control/confinement.h
