DEBIAN_FILES = changelog clean control copyright not-installed rules source/format \
	libtaskpool-dev.examples libtaskpool-dev.install libtaskpool0.install libtaskpool0.symbols \
	taskpool.install
EXTRA_DIST += $(DEBIAN_FILES:%=contrib/debian/%)

# From the release, and with none of this build's options.
.PHONY: packages
packages: dist
	rm -rf packages
	mkdir packages
	cp $(distdir).tar.xz packages/$(PACKAGE)_$(VERSION).orig.tar.xz
	tar -xf $(distdir).tar.xz -C packages
	cp -R packages/$(distdir)/contrib/debian packages/$(distdir)
	cd packages/$(distdir) && rm debian/Makefile.am && MAKEFLAGS= dpkg-buildpackage --no-sign
	rm -rf packages/$(distdir)
	lintian --fail-on error,warning packages/*.changes
