# Which files belong to which package. `make`, `make install`, the spec and debian/ all go by this table.
# A row is PACKAGE.KIND, and install.mk says where each kind comes from and goes to.
# A new program needs a word here and its MAIN_ line in the Makefile. A new package also needs its description and
# requirements in rpm/mqha.spec and debian/control.

SUBPACKAGES += mqha
mqha.commands = mqcli
mqha.helpers = mqhad mqha-cibwatch mqha-worker mqha-peer mqha-hook mqha-dr
mqha.agents = replica broker
mqha.units = mqhad.service mqha-peer.service mqha-qm@.service mqha-verify.service mqha-verify.timer \
	mqha-sweep.service mqha-brokers.service mqha-queues.service mqha-dr.service mqha-reports.socket mqha-reports@.service
mqha.dropins = corosync pacemaker
mqha.pages = mqcli.8
mqha.firewall = mqha.xml mqha-heartbeat.xml mqha-replication.xml mqha-dr.xml
mqha.links = $(call links,$(MANDIR)/man8,mqha-worker.8 mqha-peer.8 mqha-hook.8 mqha-dr.8,$(MANDIR)/man8/mqhad.8) \
	$(call links,$(COMPLETIONDIR),mqcli,$(COMPLETIONDIR)/mqha) \
	$(call links,$(LIBEXECDIR)/appliance,$(APPLIANCE_COMMANDS),$(BINDIR)/mqcli)
APPLIANCE_COMMANDS = prepareha crthagrp dsphagrp sethagrp dlthagrp crtmqm endmqm strmqm dltmqm dspmq status \
	sethapreferred clearhapreferred makehaprimary sethaint setmqsize cleanha dsphalink crthakeys dsphakeys \
	crtdrprimary crtdrsecondary dspdrsecondary makedrprimary makedrsecondary dltdrprimary dltdrsecondary \
	dspmqver dspmqerr runmqras mqbackup mqrestore sethalink

SUBPACKAGES += mqha-common
mqha-common.commands = mqha
mqha-common.helpers = mqha-notify mqha-mosquitto mqha-mosquitto.so
mqha-common.units = mqha-notify.service
mqha-common.pages = mqha.8 mqhad.8 mqha-notify.8 mqha.conf.5
mqha-common.data = mqha.conf.example $(patsubst packaging/%,%,$(wildcard packaging/profiles/*.profile)) \
	ansible/pair.yml ansible/pair.conf ansible/inventory.ini
mqha-common.completions = mqha

SUBPACKAGES += mqha-witness
mqha-witness.helpers = mqha-witness
mqha-witness.units = mqha-witness.service
mqha-witness.firewall = mqha-witness.xml
mqha-witness.links = $(call links,$(MANDIR)/man8,mqha-witness.8,$(MANDIR)/man8/mqhad.8)

SUBPACKAGES += mqha-contend
mqha-contend.helpers = mqha-contend
mqha-contend.units = mqha-contend@.service
mqha-contend.pages = mqha-contend.8

SUBPACKAGES += mqha-router
mqha-router.helpers = mqha-router
mqha-router.agents = router
mqha-router.pages = mqha-router.8

SUBPACKAGES += mqha-snmp
mqha-snmp.helpers = mqha-snmp
mqha-snmp.units = mqha-snmp.service
mqha-snmp.pages = mqha-snmp.8
mqha-snmp.mibs = $(BUILD)/MQHA-MIB.txt

SUBPACKAGES += mqha-web
mqha-web.helpers = mqha-web
mqha-web.units = mqha-web.service
mqha-web.pages = mqha-web.8
mqha-web.firewall = mqha-web.xml
mqha-web.data = prometheus/mqha.rules.yml

# $(call links,DIRECTORY,NAMES,TARGET)
links = $(patsubst %,$(1)/%=$(3),$(2))
# $(call programs,PACKAGES)
programs = $(foreach package,$(1),$($(package).commands) $($(package).helpers) $($(package).agents))
