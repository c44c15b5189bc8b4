# `make compile-rhel` checks every source against a compiler and headers like those of RHEL 9 and 10. It links and runs
# nothing. It needs root, mmdebstrap and micromamba. The Makefile includes this.

RHEL = $(BUILD)/rhel

# From conda-forge. A sysroot is glibc and the kernel's headers.
RHEL9_TOOLS = gcc_impl_linux-64=11 sysroot_linux-64=2.34
RHEL9_LIBRARIES = gnutls=3.7.6 jansson=2.14 libarchive=3.5.2
RHEL10_TOOLS = gcc_impl_linux-64=14 sysroot_linux-64=2.39
RHEL10_LIBRARIES = gnutls=3.8.9 jansson=2.14 libarchive=3.7.4 libmicrohttpd=1.0.1 libxml2=2.12
# The other headers are Debian 11's, which has RHEL 9's libmicrohttpd and ldns.
RHEL_OTHERS = libcfg-dev libcmap-dev libedit-dev libglib2.0-dev libinih-dev libldns-dev libmicrohttpd-dev \
	libmnl-dev libmount-dev libqb-dev libquorum-dev libsnmp-dev libsystemd-dev libxml2-dev pacemaker-dev

CONDA_CREATE = micromamba create --quiet --yes --override-channels --channel conda-forge
RHEL_INCLUDES = $(addprefix -isystem $(RHEL)/$*/libraries/,include include/libxml2) \
	$(addprefix -idirafter $(RHEL)/others/usr/,include include/x86_64-linux-gnu include/libmount include/libxml2 \
		include/pacemaker include/glib-2.0 lib/x86_64-linux-gnu/glib-2.0/include)

.PHONY: compile-rhel compile-rhel9 compile-rhel10
compile-rhel: compile-rhel9 compile-rhel10

compile-rhel9 compile-rhel10: INCLUDES = $(RHEL_INCLUDES)
compile-rhel9 compile-rhel10: compile-rhel%: $(RHEL)/%/ready $(RHEL)/others/ready
	@$(RHEL)/$*/tools/bin/x86_64-conda-linux-gnu-gcc $(COMPILE) -O0 -fsyntax-only $(SOURCES)
	@echo "$(words $(SOURCES)) sources compile as on RHEL $*"

$(RHEL)/9/ready $(RHEL)/10/ready: $(RHEL)/%/ready: packaging/rhel.mk
	rm -rf $(@D)
	$(CONDA_CREATE) --prefix $(abspath $(@D))/tools $(RHEL$*_TOOLS)
	$(CONDA_CREATE) --prefix $(abspath $(@D))/libraries --no-deps $(RHEL$*_LIBRARIES)
	@touch $@

$(RHEL)/others/ready: packaging/rhel.mk
	rm -rf $(@D) && mkdir -p $(@D)
	mmdebstrap --quiet --variant=extract --architectures=amd64 --include='$(RHEL_OTHERS)' bullseye $(@D) \
		$$(apt-get indextargets --format '$$(REPO_URI)' 'Label: Debian' | head -n 1)
	@touch $@
