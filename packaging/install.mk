# Installs and removes the files of contents.mk. The Makefile includes this.
#   install-PACKAGE   installs one package's files; `install` does all
#   files-PACKAGE     prints them as the spec's %files wants them
#   subpackages       prints the packages' names

MANDIR ?= $(DATADIR)/man
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
MIBDIR ?= $(DATADIR)/snmp/mibs
# Like Pacemaker, firewalld does not look under /usr/local.
FIREWALLDIR ?= $(patsubst /usr/local,/usr,$(PREFIX))/lib/firewalld/services

# For each kind, where a name goes and the command that puts it at $(2).
KINDS = commands helpers agents units dropins pages data mibs firewall completions links
path.commands = $(BINDIR)/$(1)
path.helpers = $(LIBEXECDIR)/$(1)
path.agents = $(OCFDIR)/mqha/$(1)
path.units = $(UNITDIR)/$(1)
path.dropins = $(UNITDIR)/$(1).service.d/mqha.conf
path.pages = $(MANDIR)/man$(subst .,,$(suffix $(1)))/$(1)
path.data = $(DATADIR)/mqha/$(1)
path.mibs = $(MIBDIR)/$(notdir $(1))
path.firewall = $(FIREWALLDIR)/$(1)
path.completions = $(COMPLETIONDIR)/$(1)
path.links = $(firstword $(subst =, ,$(1)))

put.commands = install -D $(BUILD)/bin/$(1) $(2)
put.helpers = $(put.commands)
put.agents = $(put.commands)
put.units = $(call fill,packaging/systemd/$(1),$(2))
put.dropins = $(call fill,packaging/dropins/$(1).conf,$(2))
put.pages = $(call fill,$(call page_source,$(1)),$(2))
put.data = $(call copy,packaging/$(1),$(2))
put.mibs = $(call copy,$(1),$(2))
put.firewall = $(call copy,packaging/firewalld/$(1),$(2))
put.completions = $(call copy,packaging/completion/$(1).bash,$(2))
put.links = (umask 022 && mkdir -p "$$(dirname $(2))") && ln -sfnr $(call staged,$(lastword $(subst =, ,$(1)))) $(2)

copy = install -D -p -m 644 $(1) $(2)
fill = $(copy) && sed -i 's|@LIBEXECDIR@|$(LIBEXECDIR)|g; s|@BINDIR@|$(BINDIR)|g; s|@DATADIR@|$(DATADIR)|g' $(2)
staged = $(foreach path,$(1),"$(DESTDIR)$(path)")

# $(call paths,PACKAGES), and those of their directories that are mqha's own.
paths = $(foreach package,$(1),$(foreach kind,$(KINDS),$(foreach name,$($(package).$(kind)), \
	$(call path.$(kind),$(name)))))
own_directories = $(sort $(patsubst %/,%,$(filter $(addsuffix /%,$(OWN_DIRECTORIES)),$(dir $(paths)))))
OWN_DIRECTORIES = $(LIBEXECDIR) $(OCFDIR)/mqha $(DATADIR)/mqha

define newline


endef

.PHONY: install uninstall subpackages $(SUBPACKAGES:%=install-%) $(SUBPACKAGES:%=files-%)
install: $(SUBPACKAGES:%=install-%)

$(SUBPACKAGES:%=install-%): install-%: $$(addprefix $(BUILD)/bin/,$$(call programs,$$*)) $$($$*.mibs) \
		$$(foreach page,$$($$*.pages),$$(call page_source,$$(page)))
	@echo "INSTALL $*"
	$(foreach kind,$(KINDS),$(foreach name,$($*.$(kind)), \
		@$(call put.$(kind),$(name),$(call staged,$(call path.$(kind),$(name))))$(newline)))

subpackages:
	@echo $(SUBPACKAGES)

# rpmbuild compresses the man pages.
$(SUBPACKAGES:%=files-%): files-%:
	@printf '%s\n' $(foreach path,$(call own_directories,$*),'%dir $(path)') \
		$(foreach path,$(call paths,$*),'$(path)$(if $(filter $(MANDIR)/%,$(path)),*)')

uninstall:
	@rm -f $(call staged,$(call paths,$(SUBPACKAGES)))
	@for directory in $(call staged,$(OWN_DIRECTORIES)); do \
		[ ! -d "$$directory" ] || find "$$directory" -type d -empty -delete || exit 1; done
