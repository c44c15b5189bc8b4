VERSION = 0.2.0

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec/mqha
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
# Pacemaker does not look under /usr/local.
OCFDIR ?= $(patsubst /usr/local,/usr,$(PREFIX))/lib/ocf/resource.d

PACKAGES = libqb libcfg libcmap libquorum libxml-2.0 jansson inih mount libmnl gnutls ldns libsystemd \
	libmicrohttpd
BACKUP_PACKAGES = libarchive
PROMPT_PACKAGES = libedit
CIB_PACKAGES = pacemaker-cib glib-2.0
SNMP_PACKAGES = netsnmp-agent
# None is newer than RHEL 9.2's. The spec and debian/control say the same, and `make compile-rhel` compiles against such headers.
MINIMUMS = glib-2.0>=2.66 gnutls>=3.7.6 inih>=49 jansson>=2.14 ldns>=1.7.1 libarchive>=3.5.2 libcfg>=3.1.2 \
	libcmap>=3.1.2 libcorosync_common>=3.1.2 libedit>=3.1 libmicrohttpd>=0.9.72 libmnl>=1.0.4 libqb>=2.0.3 \
	libquorum>=3.1.2 libsystemd>=247 libxml-2.0>=2.9.10 mount>=2.36 netsnmp-agent>=5.9 pacemaker-cib>=2.1.5
WARNINGS = -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
INCLUDES := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(PACKAGES) $(BACKUP_PACKAGES) \
	$(CIB_PACKAGES)))
COMPILE = -std=c11 -D_GNU_SOURCE -Iagent -I. $(INCLUDES) -DMQHA_VERSION='"$(VERSION)"' \
	-DLIBEXEC_DIR='"$(LIBEXECDIR)"' -DDATA_DIR='"$(DATADIR)/mqha"' $(WARNINGS) $(CPPFLAGS)
LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lcorosync_common
BACKUP_LIBS = $(shell $(PKG_CONFIG) --libs $(BACKUP_PACKAGES))

# Each program is one main file over a static library of everything else.
MAIN_mqha = agent/programs/cli/main_mqha.c
MAIN_mqcli = agent/programs/cli/main_mqcli.c
MAIN_mqhad = agent/programs/mqhad/main.c
MAIN_mqha-cibwatch = agent/programs/mqhad/main_cibwatch.c
MAIN_mqha-peer = agent/programs/peer/main.c
MAIN_mqha-witness = agent/ha/witness/main.c
MAIN_mqha-worker = agent/programs/mqhad/main_worker.c
MAIN_mqha-dr = agent/ops/dr/main.c
MAIN_mqha-snmp = agent/addons/snmp/main.c
MAIN_mqha-notify = agent/addons/notify/main.c
MAIN_mqha-web = agent/addons/web/main.c
MAIN_mqha-contend = agent/addons/contend/main.c
MAIN_mqha-mosquitto = agent/system/mosquitto/main.c
MAIN_mqha-mosquitto.so = agent/system/mosquitto/main_plugin.c
MAIN_mqha-hook = kmod-hooks/hook.c
MAIN_mqha-router = agent/addons/router/proxy/main.c
MAIN_router = resource-agents/router.c
MAIN_replica = resource-agents/replica.c
MAIN_broker = resource-agents/broker.c
include packaging/contents.mk
PROGRAMS = $(call programs,$(SUBPACKAGES))

SOURCES = $(wildcard agent/*/*.c agent/*/*/*.c agent/*/*/*/*.c resource-agents/*.c kmod-hooks/*.c)
LIBRARY_SOURCES = $(filter-out $(foreach program,$(PROGRAMS),$(MAIN_$(program))),$(SOURCES))

.PHONY: all clean FORCE
.SECONDARY:
all: $(PROGRAMS:%=$(BUILD)/bin/%) $(BUILD)/MQHA-MIB.txt

# Rebuilds everything when the compiler, its flags or the prefix change.
$(BUILD)/flags: export FLAGS = $(CC) $(COMPILE) $(CFLAGS) $(LDFLAGS)
$(BUILD)/flags: FORCE
	@$(PKG_CONFIG) --print-errors --exists $(PACKAGES) $(BACKUP_PACKAGES) $(PROMPT_PACKAGES) $(CIB_PACKAGES) $(SNMP_PACKAGES) \
		'$(subst >=, >= ,$(MINIMUMS))' || \
		{ echo "Development packages are missing or too old. On Debian, run: tests/install-deps build" >&2; exit 1; }
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" > $@

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/agent/addons/web/assets.o: $(wildcard agent/addons/web/page/*)

$(BUILD)/libmqha.a: $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/bin/mqha $(BUILD)/bin/mqcli: LIBS += $(BACKUP_LIBS)
$(BUILD)/bin/mqcli: LIBS += $(shell $(PKG_CONFIG) --libs $(PROMPT_PACKAGES))
$(BUILD)/bin/mqha-cibwatch: LIBS += $(shell $(PKG_CONFIG) --libs $(CIB_PACKAGES))
$(BUILD)/bin/mqha-snmp: LIBS += $(shell $(PKG_CONFIG) --libs $(SNMP_PACKAGES))
.SECONDEXPANSION:
$(BUILD)/bin/%: $(BUILD)/obj/$$(basename $$(MAIN_$$*)).o $(BUILD)/libmqha.a
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Mosquitto loads this one, so its parts are compiled again as a shared object that exports only its entry points.
PLUGIN_SOURCES = $(MAIN_mqha-mosquitto.so) $(patsubst %,agent/system/mosquitto/%.c,persist replay redo save slice) \
	$(patsubst %,agent/base/%.c,error text clock file directory draft encoding reserve)
$(BUILD)/bin/mqha-mosquitto.so: $(PLUGIN_SOURCES) $(wildcard agent/base/*.h agent/system/mosquitto/*.h) $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(COMPILE) $(CFLAGS) -fPIC -fvisibility=hidden -ffunction-sections -shared -Wl,--gc-sections $(LDFLAGS) \
		-o $@ $(PLUGIN_SOURCES)

$(BUILD)/MQHA-MIB.txt: $(BUILD)/bin/mqha-snmp
	$< --mib > $@.new && mv $@.new $@

clean:
	rm -rf $(BUILD)

-include $(SOURCES:%.c=$(BUILD)/obj/%.d)
include packaging/reference.mk packaging/install.mk packaging/packages.mk
-include tests/checks.mk
-include tests/fuzz/fuzz.mk
-include tests/model/model.mk
-include tests/sim/sim.mk
include packaging/rhel.mk
