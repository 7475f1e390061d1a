bin_PROGRAMS += taskctl
taskctl_SOURCES = \
	client/taskctl/buffer.c client/taskctl/buffer.h \
	client/taskctl/call.c \
	client/taskctl/capture.c client/taskctl/capture.h \
	client/taskctl/channel.c \
	client/taskctl/descriptors.c client/taskctl/descriptors.h \
	client/taskctl/ending.c client/taskctl/ending.h \
	client/taskctl/held.c client/taskctl/held.h \
	client/taskctl/interrupt.c client/taskctl/interrupt.h \
	client/taskctl/json_input.c client/taskctl/json_input.h \
	client/taskctl/limits.c client/taskctl/limits.h \
	client/taskctl/lines.c client/taskctl/lines.h \
	client/taskctl/lookout.c client/taskctl/lookout.h \
	client/taskctl/main.c \
	client/taskctl/map/batch.c client/taskctl/map/batch.h \
	client/taskctl/map/input.c client/taskctl/map/input.h \
	client/taskctl/map/job.c client/taskctl/map/job.h \
	client/taskctl/map/log.c client/taskctl/map/log.h \
	client/taskctl/map/map.c \
	client/taskctl/map/output.c client/taskctl/map/output.h \
	client/taskctl/map/progress.c client/taskctl/map/progress.h \
	client/taskctl/map/slots.c client/taskctl/map/slots.h \
	client/taskctl/map/summary.c client/taskctl/map/summary.h \
	client/taskctl/map/template.c client/taskctl/map/template.h \
	client/taskctl/options.c client/taskctl/options.h \
	client/taskctl/pipe.c \
	client/taskctl/reference.c client/taskctl/reference.h \
	client/taskctl/report.c client/taskctl/report.h \
	client/taskctl/run.c \
	client/taskctl/session.c client/taskctl/session.h \
	client/taskctl/sink.c client/taskctl/sink.h \
	client/taskctl/terminal.c client/taskctl/terminal.h \
	client/taskctl/transfer.c client/taskctl/transfer.h \
	client/taskctl/value.c
# It calls only the public API, but holds its own copy of the library, to start fast.
taskctl_LDADD = libjson.a libcore.la $(JANSSON_LIBS)
dist_man_MANS += man/taskctl.1
