# Fuzzing, and the same properties in the unit tests. The Makefile includes this after tests/checks.mk.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 30
FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/corpus/*))

FUZZ_SOURCES = $(wildcard tests/fuzz/*.c)
PROPERTY_OBJECTS = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %/libfuzzer.c,$(FUZZ_SOURCES)))
FUZZED = $(BUILD)/fuzz
# Unlike gcc, clang warns of the members that a row of a table leaves at zero.
FUZZ_CFLAGS = $(SANITIZE) -fsanitize=fuzzer-no-link -Wno-missing-field-initializers

C_SOURCES += $(FUZZ_SOURCES)
lint-tidy: $(FUZZ_SOURCES:%.c=$(BUILD)/tidy/%.ok)

# These objects are linked after the library, so it is named again.
$(BUILD)/tests/unit: $(PROPERTY_OBJECTS)
$(BUILD)/tests/unit: LIBS += $(BUILD)/libmqha.a $(shell $(PKG_CONFIG) --libs $(PACKAGES))

$(BUILD)/tests/fuzzer: $(FUZZ_SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/libmqha.a
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS) $(BACKUP_LIBS)

.PHONY: fuzz
fuzz:
	@command -v $(FUZZ_CC) >/dev/null || \
		{ echo "$(FUZZ_CC) is missing. On Debian, run: tests/install-deps fuzz" >&2; exit 1; }
	@$(SUBMAKE) BUILD=$(FUZZED) CC=$(FUZZ_CC) CFLAGS='$(FUZZ_CFLAGS)' $(FUZZED)/tests/fuzzer
	@tests/fuzz/run $(FUZZED) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

-include $(FUZZ_SOURCES:%.c=$(BUILD)/obj/%.d) $(FUZZ_SOURCES:%.c=$(BUILD)/tidy/%.d)
