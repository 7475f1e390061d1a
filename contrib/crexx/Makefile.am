CREXX_CLASSES = values channels tasks
CREXX_WORKER = worker factories metadata
CREXX_EXAMPLES = first failures stream values
EXTRA_DIST += $(CREXX_CLASSES:%=contrib/crexx/classes/%.crexx) \
	$(CREXX_WORKER:%=contrib/crexx/classes/%.crexx) \
	$(CREXX_EXAMPLES:%=contrib/crexx/examples/%.crexx) contrib/crexx/taskpool-rexx.sh
dist_docs_DATA += docs/crexx.md

if HAVE_CREXX
crexxdir = $(pkglibdir)/crexx
crexx_LTLIBRARIES = contrib/crexx/rxtaskpool_plugin.la
crexx_DATA = crexx/rxtaskpool.rxbin crexx/rxtaskpool_worker.rxbin
bin_SCRIPTS = contrib/crexx/taskpool-rexx

# The same, for use where they are built.
all-local: crexx/rxtaskpool_plugin.rxplugin taskpool-rexx
endif

contrib_crexx_rxtaskpool_plugin_la_SOURCES = \
	contrib/crexx/plugin/accessors.c \
	contrib/crexx/plugin/buffer.c \
	contrib/crexx/plugin/channel.c \
	contrib/crexx/plugin/endpoint.c \
	contrib/crexx/plugin/engine.c contrib/crexx/plugin/engine.h \
	contrib/crexx/plugin/handle.c contrib/crexx/plugin/handle.h \
	contrib/crexx/plugin/instances.c contrib/crexx/plugin/instances.h \
	contrib/crexx/plugin/launch.c contrib/crexx/plugin/launch.h \
	contrib/crexx/plugin/native.c contrib/crexx/plugin/native.h \
	contrib/crexx/plugin/pool.c contrib/crexx/plugin/pool.h \
	contrib/crexx/plugin/request.c contrib/crexx/plugin/request.h \
	contrib/crexx/plugin/scope.c \
	contrib/crexx/plugin/value.c contrib/crexx/plugin/value.h \
	contrib/crexx/plugin/worker.c contrib/crexx/plugin/worker.h
contrib_crexx_rxtaskpool_plugin_la_CPPFLAGS = $(AM_CPPFLAGS) $(CREXX_CPPFLAGS)
contrib_crexx_rxtaskpool_plugin_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
contrib_crexx_rxtaskpool_plugin_la_LDFLAGS = -module -avoid-version -shrext .rxplugin
contrib_crexx_rxtaskpool_plugin_la_LIBADD = libtaskpool.la

crexx/rxtaskpool_plugin.rxplugin: contrib/crexx/rxtaskpool_plugin.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp --remove-destination contrib/crexx/.libs/$(@F) $@

crexx_compile = $(MKDIR_P) $(@D) && '$(CREXX_BIN)/rxc' $(RXCFLAGS) -i $1 -o $(@:.rxbin=) $< && \
	'$(CREXX_BIN)/rxas' $(@:.rxbin=)

# The compiler reads the plugin for its declarations, and a module's siblings from their source.
contrib/crexx/classes/%.rxbin: contrib/crexx/classes/%.crexx crexx/rxtaskpool_plugin.rxplugin \
		$(CREXX_CLASSES:%=contrib/crexx/classes/%.crexx) $(CREXX_WORKER:%=contrib/crexx/classes/%.crexx)
	$(AM_V_GEN)$(call crexx_compile,contrib/crexx/.libs)

# These have instructions that work on their procedure's own registers, which inlining would upset.
contrib/crexx/classes/factories.rxbin contrib/crexx/classes/metadata.rxbin: RXCFLAGS = -n

crexx/rxtaskpool.rxbin: $(CREXX_CLASSES:%=contrib/crexx/classes/%.rxbin)
	$(AM_V_GEN)cat $^ >$@
crexx/rxtaskpool_worker.rxbin: $(CREXX_WORKER:%=contrib/crexx/classes/%.rxbin)
	$(AM_V_GEN)cat $^ >$@

crexx_script = sed -e 's|@CREXX_BIN[@]|$(CREXX_BIN)|' -e 's|@MODULES[@]|$1|' $< >$@ && chmod +x $@
contrib/crexx/taskpool-rexx: contrib/crexx/taskpool-rexx.sh Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(call crexx_script,$(crexxdir))
taskpool-rexx: contrib/crexx/taskpool-rexx.sh Makefile
	$(AM_V_GEN)$(call crexx_script,$(abs_builddir)/crexx)

CLEANFILES += taskpool-rexx contrib/crexx/taskpool-rexx crexx/*.rx* contrib/crexx/classes/*.rxas \
	contrib/crexx/classes/*.rxbin
