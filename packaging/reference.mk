# The pages that the programs write from their tables, with `--reference FILE`. The Makefile includes this.
# The man pages are part of the build. Those under docs/reference are committed, and `make reference` renews them.

REFERENCE_DIR ?= docs/reference

WRITERS = mqha mqcli mqha-snmp mqha-web
writes.mqha = commands.md settings.md profiles.md files.md notices.md doctor.md mqha.8 mqha.conf.5
writes.mqcli = mqcli.md mqcli.8
writes.mqha-snmp = snmp.md mqha-snmp.8
writes.mqha-web = web.md mqha-web.8

WRITTEN = $(foreach program,$(WRITERS),$(writes.$(program)))
writer_of = $(foreach program,$(WRITERS),$(if $(filter $(1),$(writes.$(program))),$(program)))
# Where a man page comes from.
page_source = $(if $(filter $(1),$(WRITTEN)),$(BUILD)/pages,packaging/man)/$(1)

all: $(addprefix $(BUILD)/pages/,$(filter-out %.md,$(WRITTEN)))

$(BUILD)/pages/%: $(BUILD)/bin/$$(strip $$(call writer_of,$$*))
	@mkdir -p $(@D)
	@$< --reference $* > $@.new && mv $@.new $@

.PHONY: reference
reference: $(addprefix $(BUILD)/pages/,$(filter %.md,$(WRITTEN)))
	@mkdir -p $(REFERENCE_DIR)
	cp $^ $(REFERENCE_DIR)
