AM_CPPFLAGS += $(INIH_CFLAGS)
noinst_LTLIBRARIES += libconfig.la
libconfig_la_SOURCES = \
	daemon/config/access.c daemon/config/access.h \
	daemon/config/config.c daemon/config/config.h \
	daemon/config/daemon_keys.c \
	daemon/config/lines.c daemon/config/lines.h \
	daemon/config/nats.c \
	daemon/config/pool.c \
	daemon/config/pool_keys.c \
	daemon/config/section.h \
	daemon/config/value.c daemon/config/value.h
libconfig_la_LIBADD = $(INIH_LIBS)

dist_man_MANS += man/taskpool.conf.5
dist_doc_DATA += contrib/taskpool.conf
