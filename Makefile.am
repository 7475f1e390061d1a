ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir) -I$(builddir) \
	-DBINDIR='"$(bindir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(PROTOBUF_C_CFLAGS) $(LIBEVENT_CFLAGS) $(JANSSON_CFLAGS)
BASE_CFLAGS = -std=gnu11 -pthread -Wall -Wextra $(WERROR)
AM_CFLAGS = $(BASE_CFLAGS) -Wconversion -Wshadow -Wmissing-prototypes \
	-fno-semantic-interposition -fno-plt
TESTS_CFLAGS = $(BASE_CFLAGS) $(CHECK_CFLAGS)

# Where Debian keeps servers, and where bootstrap unpacks them.
AM_TESTS_ENVIRONMENT = export PATH="$$PATH:/usr/sbin:$(abs_builddir)/servers/usr/sbin";

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
dist_doc_DATA = CHANGELOG.md README.md
docsdir = $(docdir)/docs
dist_docs_DATA = docs/architecture.md docs/guarantees.md docs/install.md docs/performance.md \
	docs/performance.svg docs/tutorial.md
dist_man_MANS =

# All of libtaskpool, with its internal symbols in reach of the daemon and the unit tests.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = $(PROTOBUF_C_LIBS)

include proto/Makefile.am
include proto/value/Makefile.am
include client/Makefile.am
include client/admin/Makefile.am
include client/codec/Makefile.am
include client/command/Makefile.am
include client/limits/Makefile.am
include client/provider/Makefile.am
include client/taskctl/Makefile.am
include client/taskctl/admin/Makefile.am
include client/taskctl/json/Makefile.am
include daemon/Makefile.am
include daemon/admin/Makefile.am
include daemon/bridge/Makefile.am
include daemon/config/Makefile.am
include daemon/confine/Makefile.am
include daemon/gateway/Makefile.am
include daemon/worker/Makefile.am
include contrib/Makefile.am
include contrib/completion/Makefile.am
include contrib/crexx/Makefile.am
include contrib/debian/Makefile.am
include contrib/systemd/Makefile.am
include man/Makefile.am
include tests/Makefile.am
include tests/manual/Makefile.am
