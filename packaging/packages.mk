# The source tarball, and the RPMs and debs that are built from it. The Makefile includes this.

# Counts the package builds of one version.
RELEASE = 1

DIST = mqha-$(VERSION)
TARBALL = $(BUILD)/$(DIST).tar.gz
# Taken from the working tree as it is, so that git is not needed.
DISTRIBUTED = .ci .clang-format .clang-tidy .gitignore CHANGELOG.md LICENSE Makefile README.md agent docs kmod-hooks \
	packaging resource-agents setup.cfg tests
SOURCE_DATE_EPOCH ?= $(shell [ -e .git ] && git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)

ON_DEBIAN = $(wildcard /etc/debian_version)
# Elsewhere, rpmbuild names what is missing.
need = $(if $(ON_DEBIAN),tests/install-deps $(1))
# The package's own make must not inherit this one's choices.
APART = env $(addprefix -u ,MAKEFLAGS MFLAGS MAKELEVEL BUILD DESTDIR PREFIX BINDIR LIBEXECDIR DATADIR UNITDIR OCFDIR \
	MANDIR COMPLETIONDIR MIBDIR FIREWALLDIR)

.PHONY: dist rpm srpm deb lint-packages lint-rpm lint-deb

dist: $(TARBALL)

# The same files give the same bytes, and then the old tarball stays, so that no package is built again.
$(TARBALL): FORCE
	@echo '$(VERSION)-$(RELEASE)' | grep -Eqx '[0-9][0-9A-Za-z.+~]*-[0-9][0-9A-Za-z.+~]*' || \
		{ echo "VERSION and RELEASE must start with a digit, and have only letters, digits and . + ~" >&2; exit 1; }
	@rm -rf $(BUILD)/dist && mkdir -p $(BUILD)/dist/$(DIST)
	@tar -cf $(BUILD)/dist/files.tar --exclude-backups --exclude=__pycache__ --exclude='.*_cache' $(DISTRIBUTED)
	@cd $(BUILD)/dist/$(DIST) && tar -xf ../files.tar && \
		sed -i 's/^VERSION = .*/VERSION = $(VERSION)/' Makefile && \
		sed -i 's/^RELEASE = .*/RELEASE = $(RELEASE)/' packaging/packages.mk && \
		sed -i -e 's/^\(Version: *\).*/\1$(VERSION)/' -e 's/^\(Release: *\)[^%]*/\1$(RELEASE)/' \
			-e '/^%changelog/{n;s/[^ ]*$$/$(VERSION)-$(RELEASE)/}' packaging/rpm/mqha.spec && \
		sed -i '1s/(.*)/($(VERSION)-$(RELEASE))/' packaging/debian/changelog
	@tar -C $(BUILD)/dist -cf $@.new -I 'gzip -n' --sort=name --owner=0 --group=0 --numeric-owner \
		--mode=u+w,go=rX,a-s --mtime=@$(SOURCE_DATE_EPOCH) $(DIST)
	@rm -rf $(BUILD)/dist
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@ && echo "DIST $@"; fi

# Debian's rpm knows nothing of what dpkg has installed, and lacks Fedora's macros.
RPMBUILD = $(APART) rpmbuild --define '_topdir $(abspath $(BUILD))/rpmbuild' \
	--define '_rpmdir $(abspath $(BUILD))/rpm' --define '_srcrpmdir $(abspath $(BUILD))/rpm/source' \
	--define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
	$(if $(ON_DEBIAN),--nodeps --load packaging/rpm/macros.debian) $(RPMBUILD_OPTIONS)

rpm: $(BUILD)/rpm/.$(DIST)
	@ls $(BUILD)/rpm/*.rpm

$(BUILD)/rpm/.$(DIST): $(TARBALL)
	$(call need,build rpm)
	rm -rf $(BUILD)/rpm $(BUILD)/rpmbuild
	$(RPMBUILD) -ta $<
	@rm -rf $(BUILD)/rpmbuild
	@touch $@

# Compiles nothing: for `rpmbuild --rebuild` or mock on the system that the packages are for.
srpm: $(TARBALL)
	$(call need,rpm)
	$(RPMBUILD) -ts $<

deb: $(BUILD)/deb/.$(DIST)
	@ls $(BUILD)/deb/*.deb

$(BUILD)/deb/.$(DIST): $(TARBALL)
	tests/install-deps build deb
	rm -rf $(@D) && mkdir -p $(@D)
	cp $< $(@D)/mqha_$(VERSION).orig.tar.gz
	tar -C $(@D) -xf $<
	cd $(@D)/$(DIST) && cp -a packaging/debian . && $(APART) dpkg-buildpackage --no-sign -sa
	@rm -rf $(@D)/$(DIST)
	@touch $@

lint-packages: lint-rpm lint-deb

lint-rpm: rpm
	$(call need,rpmlint)
	rpmlint --config packaging/rpm/rpmlint.toml $(BUILD)/rpm/*.rpm $(BUILD)/rpm/source/*.rpm

lint-deb: deb
	tests/install-deps lintian
	lintian --allow-root --fail-on error $(BUILD)/deb/*.changes
