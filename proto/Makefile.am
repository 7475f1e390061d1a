libcore_la_SOURCES += \
	proto/base/budget.c proto/base/budget.h \
	proto/base/cgroup.c proto/base/cgroup.h \
	proto/base/children.c proto/base/children.h \
	proto/base/cleanup.h \
	proto/base/clock.h \
	proto/base/cpus.c proto/base/cpus.h \
	proto/base/doorbell.c proto/base/doorbell.h \
	proto/base/error.c proto/base/error.h \
	proto/base/heap.c proto/base/heap.h \
	proto/base/helper.c proto/base/helper.h \
	proto/base/list.h \
	proto/base/lock.c proto/base/lock.h \
	proto/base/memory.c proto/base/memory.h \
	proto/base/options.c proto/base/options.h \
	proto/base/owner.c proto/base/owner.h \
	proto/base/passing.c proto/base/passing.h \
	proto/base/process.h \
	proto/base/sanitizer.h \
	proto/base/step.h \
	proto/base/thread.c proto/base/thread.h \
	proto/base/umask.c proto/base/umask.h \
	proto/base/warmth.c proto/base/warmth.h \
	proto/control/control.c proto/control/control.h \
	proto/control/gateway.h \
	proto/control/wire.c proto/control/wire.h \
	proto/lane/arena.c proto/lane/arena.h \
	proto/lane/bell.h \
	proto/lane/board.h \
	proto/lane/claim.h \
	proto/lane/copy.c proto/lane/copy.h \
	proto/lane/hall.h \
	proto/lane/lane.c proto/lane/lane.h \
	proto/lane/layout.h \
	proto/lane/supplies.c proto/lane/supplies.h \
	proto/lane/trace.h \
	proto/lane/vigil.c proto/lane/vigil.h \
	proto/lane/watch.c proto/lane/watch.h \
	proto/object/bells.h \
	proto/object/channel.h \
	proto/object/endpoint.c proto/object/endpoint.h \
	proto/object/header.c proto/object/header.h \
	proto/object/reference.c proto/object/reference.h \
	proto/object/sync.h

nodist_libcore_la_SOURCES = proto/control.pb-c.c proto/control.pb-c.h
BUILT_SOURCES += proto/control.pb-c.h
CLEANFILES += proto/control.pb-c.c proto/control.pb-c.h
CLEANFILES += $(PROTO_PARTS)/proto/control.proto
dist_pkgdata_DATA = proto/control.proto

# Only the gateway needs the messages of socket-only clients, so no other process loads them.
PROTO_PARTS = proto/parts
SOCKET_ONLY_LINES = /==== For socket-only/,/==== For libtaskpool/
proto/control.pb-c.h: proto/control.proto
	$(AM_V_at)$(MKDIR_P) $(PROTO_PARTS)/proto
	$(AM_V_at)sed '$(SOCKET_ONLY_LINES)d' $(srcdir)/proto/control.proto >$(PROTO_PARTS)/proto/control.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(PROTO_PARTS) --c_out=. $(PROTO_PARTS)/proto/control.proto
proto/control.pb-c.c: proto/control.pb-c.h
