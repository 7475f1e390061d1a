noinst_PROGRAMS += \
	contrib/examples/checksum \
	contrib/examples/epoll \
	contrib/examples/filter \
	contrib/examples/match \
	contrib/examples/pipeline

contrib_examples_checksum_LDADD = libtaskpool.la
contrib_examples_checksum_LDFLAGS = -no-install
contrib_examples_epoll_LDADD = libtaskpool.la
contrib_examples_epoll_LDFLAGS = -no-install
contrib_examples_filter_LDADD = libtaskpool.la
contrib_examples_filter_LDFLAGS = -no-install
contrib_examples_match_LDADD = libtaskpool.la
contrib_examples_match_LDFLAGS = -no-install
contrib_examples_pipeline_LDADD = libtaskpool.la
contrib_examples_pipeline_LDFLAGS = -no-install

# Without -rpath, libtool makes no shared object of a library that is not installed.
noinst_LTLIBRARIES += contrib/examples/module.la
contrib_examples_module_la_LIBADD = libtaskpool.la
contrib_examples_module_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

TESTS += contrib/examples/test_examples.py
EXTRA_DIST += contrib/examples/hosts.sh contrib/examples/test_examples.py \
	bootstrap .clang-format .clang-tidy .flake8 \
	.ci/check-install .ci/check-layers .ci/count-tests .ci/lint .ci/run
