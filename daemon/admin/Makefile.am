taskpoold_SOURCES += \
	daemon/admin/admin.c daemon/admin/admin.h \
	daemon/admin/glance.c daemon/admin/glance.h \
	daemon/admin/links.c daemon/admin/links.h \
	daemon/admin/report.c daemon/admin/report.h \
	daemon/admin/stalls.c daemon/admin/stalls.h \
	daemon/admin/survey.c daemon/admin/survey.h \
	daemon/admin/writer.c daemon/admin/writer.h
