# The simulation and its mutants. The Makefile includes this after tests/checks.mk.

SCHEDULES ?= 2000
# The mutants that `make mutants` tries, such as "claim mute"; all of them if empty.
MUTANTS ?=

SIM_SOURCES = $(wildcard tests/sim/*.c) tests/drbd84/drbd84.c
C_SOURCES += $(SIM_SOURCES)
lint-tidy: $(SIM_SOURCES:%.c=$(BUILD)/tidy/%.ok)

# The product's files that run in it. Where a fake has the name of one of their functions, the fake is taken.
SIM_SUBJECTS = $(wildcard agent/core/*.c) \
	$(filter-out agent/ha/replica/cmd_% %/zeroing.c,$(wildcard agent/ha/replica/*.c agent/ha/peer/*.c)) \
	$(addprefix agent/ha/takeover/,ahead.c start.c) \
	$(addprefix agent/ha/service/,service.c restart.c addresses.c pid_files.c patience.c starter.c) \
	$(addprefix agent/ha/witness/,client.c keys.c records.c) \
	$(addprefix agent/state/,marks.c locks.c paths.c definitions.c witness_file.c group_file.c) \
	$(addprefix agent/base/,text.c error.c json.c ip.c clock.c tenancy.c) \
	agent/programs/mqhad/work.c agent/system/drbd/config.c agent/system/storage/volume.c \
	$(addprefix resource-agents/,ocf.c replica.c broker.c) kmod-hooks/hook.c
SIM_WRAPPED = rename unlink rmdir getpid geteuid getenv syslog fprintf
SIM_OBJECTS = $(patsubst %.c,$(BUILD)/sim/%.o,$(SIM_SOURCES) $(SIM_SUBJECTS))

# -fPIC keeps a file's calls of its own functions open to the fakes.
SIM_COMPILE = $(CC) $(COMPILE) -O2 -g -fPIC -ffunction-sections -fdata-sections -U_FORTIFY_SOURCE
SIM_LINK = $(CC) -Wl,--gc-sections,--allow-multiple-definition $(SIM_WRAPPED:%=-Wl,--wrap=%)
SIM_LIBS = $(shell $(PKG_CONFIG) --silence-errors --libs jansson)

$(BUILD)/sim/resource-agents/%.o $(BUILD)/sim/kmod-hooks/%.o: SIM_MAIN = -Dmain=$(notdir $*)_main -Wno-missing-prototypes
$(BUILD)/sim/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(SIM_COMPILE) $(SIM_MAIN) -MMD -MP -c -o $@ $<

$(BUILD)/tests/sim: $(SIM_OBJECTS)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(SIM_LINK) -o $@ $^ $(SIM_LIBS)

.PHONY: sim mutants
sim: $(BUILD)/tests/sim
	$< --cases
	$< --schedules $(SCHEDULES)

$(foreach name,SIM_OBJECTS SIM_COMPILE SIM_LINK SIM_LIBS,$(eval mutants: export $(name) := $$($(name))))
mutants: $(BUILD)/tests/sim
	$(PYTHON) tests/mutants/mutants.py $(BUILD) $(MUTANTS)

-include $(SIM_OBJECTS:.o=.d) $(SIM_SOURCES:%.c=$(BUILD)/tidy/%.d)
