pkglibexec_PROGRAMS += taskpool-gateway
taskpool_gateway_SOURCES = \
	daemon/gateway/calls.c daemon/gateway/calls.h \
	daemon/gateway/client.c daemon/gateway/client.h \
	daemon/gateway/dispatch.c daemon/gateway/dispatch.h \
	daemon/gateway/events.c daemon/gateway/events.h \
	daemon/gateway/fields.c daemon/gateway/fields.h \
	daemon/gateway/guest.c daemon/gateway/guest.h \
	daemon/gateway/ids.c daemon/gateway/ids.h \
	daemon/gateway/main.c \
	daemon/gateway/messages.c daemon/gateway/messages.h \
	daemon/gateway/objects.c daemon/gateway/objects.h \
	daemon/gateway/opening.c daemon/gateway/opening.h \
	daemon/gateway/queue.c daemon/gateway/queue.h \
	daemon/gateway/region.c daemon/gateway/region.h \
	daemon/gateway/serve.c daemon/gateway/serve.h \
	daemon/gateway/tasks.c daemon/gateway/tasks.h \
	daemon/gateway/values.c daemon/gateway/values.h \
	daemon/gateway/waiters.c daemon/gateway/waiters.h
taskpool_gateway_LDADD = libcalls.la libcore.la

noinst_LTLIBRARIES += libcalls.la
nodist_libcalls_la_SOURCES = proto/calls.pb-c.c proto/calls.pb-c.h
libcalls_la_CFLAGS = $(AM_CFLAGS) -Wno-missing-braces
BUILT_SOURCES += proto/calls.pb-c.h
CLEANFILES += $(nodist_libcalls_la_SOURCES) $(PROTO_PARTS)/proto/calls.proto

# On the wire, texts and messages are the same as bytes. protobuf-c would cut a text short at its
# first NUL, and values have a reader of their own.
proto/calls.pb-c.h: proto/control.pb-c.h
	$(AM_V_GEN){ echo 'syntax = "proto3"; package control; import "proto/control.proto";'; \
		sed -E -n -e 's/map<string, Value>/repeated Value/' -e 's/^( *(repeated )?)(string|Value) /\1bytes /' \
			-e '$(SOCKET_ONLY_LINES)p' $(srcdir)/proto/control.proto; } >$(PROTO_PARTS)/proto/calls.proto
	$(AM_V_at)$(PROTOC_C) --proto_path=$(PROTO_PARTS) --c_out=. $(PROTO_PARTS)/proto/calls.proto
proto/calls.pb-c.c: proto/calls.pb-c.h

dist_docs_DATA += docs/protocol.md
