# The model check of the witness's protocol. The Makefile includes this after tests/checks.mk.

# Such as "--wild-faults 1", or "--without kill-first --trace".
MODEL_OPTIONS ?=

MODEL_SOURCES = $(wildcard tests/model/*.c)
MODEL_SUBJECTS = tests/drbd84/drbd84.c agent/core/witness_rules.c agent/core/fence_rules.c agent/core/drbd_state.c

C_SOURCES += $(MODEL_SOURCES)
lint-tidy: $(MODEL_SOURCES:%.c=$(BUILD)/tidy/%.ok)

# In one go, so that the core's decisions can be inlined.
$(BUILD)/tests/model: $(MODEL_SOURCES) $(MODEL_SUBJECTS) $(wildcard tests/model/*.h tests/drbd84/*.h agent/core/*.h) $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(COMPILE) $(CFLAGS) -O3 -flto $(LDFLAGS) -o $@ $(filter %.c,$^)

.PHONY: model
model: $(BUILD)/tests/model
	$< $(MODEL_OPTIONS)

-include $(MODEL_SOURCES:%.c=$(BUILD)/tidy/%.d)
