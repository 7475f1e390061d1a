taskpoold_SOURCES += proto/bridge/bulletin.h

if HAVE_NATS
# All that needs no server, and so can be fuzzed.
noinst_LTLIBRARIES += libbridge.la
libbridge_la_SOURCES = \
	daemon/bridge/caller.c daemon/bridge/caller.h \
	daemon/bridge/deal.c daemon/bridge/deal.h \
	daemon/bridge/errand.c daemon/bridge/errand.h \
	daemon/bridge/export.c daemon/bridge/export.h \
	daemon/bridge/hosts.c daemon/bridge/hosts.h \
	daemon/bridge/jobs.c daemon/bridge/jobs.h \
	daemon/bridge/message.c daemon/bridge/message.h \
	daemon/bridge/record.c daemon/bridge/record.h \
	daemon/bridge/room.c daemon/bridge/room.h \
	daemon/bridge/session.c daemon/bridge/session.h
nodist_libbridge_la_SOURCES = proto/bridge.pb-c.c proto/bridge.pb-c.h
libbridge_la_LIBADD = $(LIBEVENT_LIBS)

AM_CPPFLAGS += $(NATS_CFLAGS)
pkglibexec_PROGRAMS += taskpool-bridge
taskpool_bridge_SOURCES = \
	daemon/bridge/connect.c daemon/bridge/connect.h \
	daemon/bridge/uplink.c daemon/bridge/uplink.h \
	daemon/bridge/main.c \
	daemon/bridge/proxy.c daemon/bridge/proxy.h
taskpool_bridge_LDADD = libbridge.la libcore.la $(NATS_LIBS)
endif

dist_docs_DATA += docs/hosts.md
EXTRA_DIST += proto/bridge.proto
BUILT_SOURCES += proto/bridge.pb-c.h
CLEANFILES += proto/bridge.pb-c.c proto/bridge.pb-c.h
proto/bridge.pb-c.h: proto/bridge.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/proto/bridge.proto
proto/bridge.pb-c.c: proto/bridge.pb-c.h
