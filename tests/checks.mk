# Tests and linters. The Makefile includes this.

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
LINT_JOBS ?= 2
# The suites that `make unit` runs, such as "fence journal"; all of them if empty.
SUITES ?=

UNIT_SOURCES = $(wildcard tests/unit/*.c tests/unit/*/*.c tests/unit/*/*/*.c)
C_SOURCES = $(SOURCES) $(UNIT_SOURCES)
C_FILES = $(C_SOURCES) $(wildcard $(addsuffix *.h,$(sort $(dir $(C_SOURCES)))))
SUBMAKE = $(MAKE) --no-print-directory

.PHONY: unit sim test test-full demo soak format lint lint-format lint-layers lint-shell lint-python lint-tidy lint-mib

# Unit tests

SANITIZED = $(BUILD)/sanitized
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
DRBD_TOOLS = $(BUILD)/drbd-tools
BIND = $(BUILD)/bind

$(BUILD)/tests/unit: $(UNIT_SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/libmqha.a
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBS) $(BACKUP_LIBS) -lcunit

$(DRBD_TOOLS)/ready: tests/unit/fetch-drbd-tools
	$< $(@D)
	@touch $@

$(BIND)/ready: tests/unit/fetch-bind
	$< $(@D)
	@touch $@

unit: $(DRBD_TOOLS)/ready $(BIND)/ready
	@$(SUBMAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)' $(SANITIZED)/tests/unit
	DRBD_TOOLS=$(abspath $(DRBD_TOOLS)) NAMED=$(abspath $(BIND))/named $(SANITIZED)/tests/unit $(SUITES)

# For tests/cluster/test_router.py.
.PHONY: sanitized-router
sanitized-router:
	@$(SUBMAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)' $(SANITIZED)/bin/mqha $(SANITIZED)/bin/mqha-router

# Everything. Compiler flags are found as make starts, so only a new make sees newly installed packages.

test:
	tests/install-deps build lab clients
	@$(SUBMAKE) unit
	@$(SUBMAKE) sim
	@$(SUBMAKE) model
	$(PYTHON) -m pytest tests/cluster -m core

# Resumes where an earlier run of the same commit stopped.
test-full:
	tests/install-deps build lab clients browser
	$(PYTHON) tests/full.py $(BUILD)/test-full tests/cluster unit sim model mutants

demo:
	tests/install-deps lab
	$(PYTHON) tests/demo.py

soak:
	tests/install-deps lab
	$(PYTHON) tests/soak/soak.py $(if $(SEED),--seed $(SEED)) $(if $(MINUTES),--minutes $(MINUTES)) $(SOAK_OPTIONS)

.PHONY: soak-dr
soak-dr:
	tests/install-deps lab
	$(PYTHON) tests/soak/dr.py $(if $(SEED),--seed $(SEED)) $(if $(FAULTS),--faults $(FAULTS))

# Benchmarks

BENCHMARKS = bench-clients bench-writes bench-resync bench-scale bench-stress bench-brokers
BENCHMARKS += bench-check bench-contend bench-routing bench-encryption bench-create bench-dr bench-reports
.PHONY: bench $(BENCHMARKS)

bench-scale bench-reports: export MQHA_LAB_MEMORY ?= 3G
bench $(BENCHMARKS):
	tests/install-deps lab $(if $(filter bench-brokers bench-contend bench-routing bench-encryption,$@),clients)
	$(PYTHON) tests/bench/bench.py $(or $(word 2,$(subst -, ,$@)),takeover) $(if $(RUNS),--runs $(RUNS)) \
		$(if $(MINUTES),--minutes $(MINUTES)) $(if $(BROKERS),--brokers $(BROKERS)) \
		$(if $(TIMING),--timing $(TIMING)) $(if $(NO_STOCK),--no-stock)

# Linters

# Files with that suffix, and those whose first line names such an interpreter.
scripts = $(shell find . \( -path ./.git -o -path ./build -o -path ./$(BUILD) \) -prune -o -type f -size -200k \
	-exec awk 'FILENAME ~ /\.$(1)$$/ || /^.!.*[\/ ]($(2))( |$$)/ { print FILENAME } { nextfile }' {} +)

lint:
	@$(SUBMAKE) -k -j$(LINT_JOBS) --output-sync lint-format lint-layers lint-shell lint-python lint-tidy lint-mib

format:
	@$(CLANG_FORMAT) -i $(C_FILES)

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-layers:
	tests/check-layers

lint-mib: $(BUILD)/MQHA-MIB.txt
	tests/check-mib $< $(BUILD)/base-mibs

lint-shell:
	@shellcheck $(call scripts,sh,sh|bash|dash)

lint-python:
	@flake8 $(call scripts,py,python3)
	mypy --strict tests/lab

lint-tidy: $(C_SOURCES:%.c=$(BUILD)/tidy/%.ok)

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "TIDY $<"
	@$(CC) $(COMPILE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@$(CLANG_TIDY) --quiet $< -- $(COMPILE) -fno-caret-diagnostics
	@touch $@

-include $(UNIT_SOURCES:%.c=$(BUILD)/obj/%.d)
-include $(C_SOURCES:%.c=$(BUILD)/tidy/%.d)
