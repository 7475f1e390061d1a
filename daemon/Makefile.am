bin_PROGRAMS += taskpoold
taskpoold_SOURCES = \
	daemon/adapters.c \
	daemon/attach.c \
	daemon/belfry.c daemon/belfry.h \
	daemon/census.c daemon/census.h \
	daemon/client.c daemon/client.h \
	daemon/counter.c daemon/counter.h \
	daemon/customs.c daemon/customs.h \
	daemon/exporter.c daemon/exporter.h \
	daemon/hire.c daemon/hire.h \
	daemon/history.c daemon/history.h \
	daemon/holds.c daemon/holds.h \
	daemon/host.c daemon/host.h \
	daemon/keeper.c daemon/keeper.h \
	daemon/listener.c daemon/listener.h \
	daemon/log.c daemon/log.h \
	daemon/loop.c daemon/loop.h \
	daemon/main.c \
	daemon/manager.h \
	daemon/minder.c daemon/minder.h \
	daemon/named.c daemon/named.h \
	daemon/obituary.c daemon/obituary.h \
	daemon/objects.c daemon/objects.h \
	daemon/output.c daemon/output.h \
	daemon/peer.c daemon/peer.h \
	daemon/peer_pools.c \
	daemon/peers.c daemon/peers.h \
	daemon/pool.c daemon/pool.h \
	daemon/program.c daemon/program.h \
	daemon/reaper.c daemon/reaper.h \
	daemon/rings.c daemon/rings.h \
	daemon/seat.c daemon/seat.h \
	daemon/supervisor.c daemon/supervisor.h \
	daemon/user.c daemon/user.h \
	daemon/workshop.c daemon/workshop.h
taskpoold_LDADD = libconfig.la libconfine.la libcore.la $(LIBEVENT_LIBS)

if HAVE_SYSTEMD
AM_CPPFLAGS += $(SYSTEMD_CFLAGS)
taskpoold_SOURCES += daemon/manager.c
else
taskpoold_SOURCES += daemon/no_manager.c
endif
