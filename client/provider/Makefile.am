pkginclude_HEADERS += include/taskpool/provider.h
libcore_la_SOURCES += \
	client/provider/document.c \
	client/provider/endpoints.c \
	client/provider/envelope.c client/provider/envelope.h \
	client/provider/provider.c client/provider/provider.h \
	client/provider/record.c client/provider/record.h \
	client/provider/request.c \
	client/provider/tasks.c
dist_man_MANS += man/tp_provider.3
