# The simulation. The Makefile includes this after tests/checks.mk.

SCHEDULES ?= 2000
SIM_SOURCES = $(wildcard tests/sim/*.c)
C_SOURCES += $(SIM_SOURCES)

SIM_SUBJECTS = $(wildcard agent/core/*.c) agent/base/text.c agent/base/error.c agent/base/ip.c

$(BUILD)/tests/sim: $(SIM_SOURCES:%.c=$(BUILD)/obj/%.o) $(SIM_SUBJECTS:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

sim: $(BUILD)/tests/sim
	$< --self-check
	$< --schedules $(SCHEDULES)

-include $(SIM_SOURCES:%.c=$(BUILD)/obj/%.d)
