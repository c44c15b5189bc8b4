# For RHEL 9 from 9.2, RHEL 10 and Fedora. packaging/contents.mk says which files go into which package.

%bcond_without selinux
%global selinuxtype targeted

# DRBD's generated files name the hook under LIBEXECDIR, so that must never have a version in it.
%global places PREFIX=%{_prefix} BINDIR=%{_bindir} LIBEXECDIR=%{_libexecdir}/%{name} DATADIR=%{_datadir} MANDIR=%{_mandir} UNITDIR=%{_unitdir}

# The status page is embedded by top-level assembly, which link-time optimization cannot see into.
%global _lto_cflags %{nil}

# The libraries of agent/base/lazy.h are loaded at their first use, so rpm does not find them by itself.
%if 0%{?__isa_bits} == 64
%global elf_class ()(64bit)
%endif

Name:           mqha
Version:        0.2.0
Release:        1%{?dist}
Summary:        Highly available message brokers on a pair of machines
License:        Apache-2.0
# Made by "make dist".
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc >= 11
BuildRequires:  glibc-devel >= 2.34
BuildRequires:  make
BuildRequires:  pkgconfig(glib-2.0) >= 2.66
BuildRequires:  pkgconfig(gnutls) >= 3.7.6
BuildRequires:  pkgconfig(inih) >= 49
BuildRequires:  pkgconfig(jansson) >= 2.14
BuildRequires:  pkgconfig(ldns) >= 1.7.1
BuildRequires:  pkgconfig(libarchive) >= 3.5.2
BuildRequires:  pkgconfig(libcfg) >= 3.1.2
BuildRequires:  pkgconfig(libcmap) >= 3.1.2
BuildRequires:  pkgconfig(libcorosync_common) >= 3.1.2
BuildRequires:  pkgconfig(libedit) >= 3.1
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.72
BuildRequires:  pkgconfig(libmnl) >= 1.0.4
BuildRequires:  pkgconfig(libqb) >= 2.0.3
BuildRequires:  pkgconfig(libquorum) >= 3.1.2
BuildRequires:  pkgconfig(libsystemd) >= 247
BuildRequires:  pkgconfig(libxml-2.0) >= 2.9.10
BuildRequires:  pkgconfig(mount) >= 2.36
BuildRequires:  pkgconfig(netsnmp-agent) >= 5.9
BuildRequires:  pkgconfig(pacemaker-cib) >= 2.1.5
BuildRequires:  systemd-rpm-macros

Requires:       %{name}-common%{?_isa} = %{version}-%{release}
Requires:       corosync >= 3.1.2
Requires:       pacemaker >= 2.1.5
Requires:       pacemaker-cli
# The kernel module is the operator's choice: it comes with the kernel, or from one of several packages.
Requires:       (drbd-utils >= 9.22 or drbd9x-utils >= 9.22 or drbd84-utils >= 9.22)
Requires:       e2fsprogs
Requires:       gzip
Requires:       kmod
Requires:       lvm2
Requires:       tar
Requires:       util-linux
Requires:       firewalld-filesystem
Requires:       libcmap.so.4%{?elf_class}
%if %{with selinux}
Requires:       (%{name}-selinux = %{version}-%{release} if selinux-policy-%{selinuxtype})
%endif
Suggests:       (valkey or redis)
%{?systemd_ordering}

%description
mqha turns two machines into a highly available messaging appliance. Each
queue manager is an unmodified message broker with its own DRBD volume and
addresses, which Corosync and Pacemaker move when a machine fails.

This package is for the two nodes. They also need a DRBD kernel module and a
broker. Nothing runs until they are paired.

%package common
Summary:        The mqha command and its manuals
Requires:       libgnutls.so.30%{?elf_class}
Requires:       libldns.so.3%{?elf_class}
Requires:       libmount.so.1%{?elf_class}
%{?systemd_ordering}

%description common
What every machine with a part of mqha needs: the mqha command, the manuals,
the broker profiles, the plugin for Mosquitto, and the service that runs the
operator's script for each notice. It brings no cluster software.

%package witness
Summary:        Third machine that decides which node of an mqha pair may write
Requires:       %{name}-common%{?_isa} = %{version}-%{release}
Requires:       firewalld-filesystem
%{?systemd_ordering}

%description witness
The witness records which node of a pair may write alone, so that the two
copies never diverge. It holds no messages, serves many pairs, and needs no
DRBD, Corosync or Pacemaker.

%package contend
Summary:        Highly available message brokers on a shared directory
Requires:       %{name}-common%{?_isa} = %{version}-%{release}
Suggests:       nfs-utils
Suggests:       (valkey or redis)
%{?systemd_ordering}

%description contend
Any number of machines compete for a lock in a directory on NFSv4, and the
winner runs the broker. It needs no DRBD, Corosync or Pacemaker.

%package router
Summary:        Many queue managers of mqha behind one address
Requires:       %{name}%{?_isa} = %{version}-%{release}
Requires:       iproute
Requires:       iproute-tc

%description router
Shares STOMP messages, or connections of any protocol, among queue managers by
rank, priority and weight. Pacemaker runs it on either node of the pair.

%package snmp
Summary:        SNMP traps and tables for mqha
Requires:       %{name}-common%{?_isa} = %{version}-%{release}
Requires:       net-snmp
%{?systemd_ordering}

%description snmp
An AgentX subagent that sends a trap for each notice of mqha, and serves tables
of queue managers, nodes and links. The MIB is included.

%package web
Summary:        Status page, metrics and health routes for mqha
Requires:       %{name}-common%{?_isa} = %{version}-%{release}
Requires:       firewalld-filesystem
%{?systemd_ordering}

%description web
A read-only HTTP service with a status page, Prometheus metrics and a health
route for each queue manager. Example alert rules are included.

%if %{with selinux}
%package selinux
Summary:        SELinux policy for mqha
BuildArch:      noarch
BuildRequires:  bzip2
BuildRequires:  selinux-policy-devel
Requires:       selinux-policy-%{selinuxtype}
Requires(post): selinux-policy-%{selinuxtype}
%{?selinux_requires}

%description selinux
Lets the DRBD module run the hook of mqha, and labels the programs, volumes
and ports of the nodes and the witness.
%endif

%prep
%autosetup

%build
%set_build_flags
# A newer compiler's new warning must not stop a package build.
CFLAGS="$CFLAGS -Wno-error"
%make_build %{places}
%if %{with selinux}
make -C packaging/selinux -f %{_datadir}/selinux/devel/Makefile %{name}.pp
bzip2 -9 packaging/selinux/%{name}.pp
%endif

%install
# With other flags, make would compile everything again.
%set_build_flags
CFLAGS="$CFLAGS -Wno-error"
%make_install %{places}
for package in $(make -s subpackages); do
    make -s %{places} files-$package > $package.files
done
install -d %{buildroot}%{_sysconfdir}/%{name}/profiles %{buildroot}%{_sharedstatedir}/%{name}
install -d -m 700 %{buildroot}%{_sharedstatedir}/%{name}-witness
%if %{with selinux}
install -D -p -m 644 -t %{buildroot}%{_datadir}/selinux/packages/%{selinuxtype} \
    packaging/selinux/%{name}.pp.bz2 packaging/selinux/%{name}_ports.cil
%endif

%check
# The real tests need root and virtual machines.
test "$(%{buildroot}%{_bindir}/mqha --version)" = "mqha %{version}"
build/bin/replica meta-data | grep -q '<resource-agent name="replica"'

# No scriptlet reloads firewalld: that would drop the runtime rules of a node that is serving.

%post
%systemd_post mqhad.service mqha-peer.service mqha-dr.service mqha-verify.timer

%preun
# Only with the agents still here can Pacemaker hand the queue managers to the other node.
if [ $1 -eq 0 ] && [ -d /run/systemd/system ]; then
    if [ -e %{_sharedstatedir}/%{name}/group.json ]; then
        systemctl disable --now pacemaker.service corosync.service || :
    fi
    systemctl stop 'mqha-qm@*.service' mqha-verify.service mqha-sweep.service mqha-queues.service mqha-brokers.service || :
    systemctl --no-reload disable mqha-qm@.service || :
fi
%systemd_preun mqhad.service mqha-peer.service mqha-dr.service mqha-verify.timer mqha-reports.socket

%postun
# Restarting these moves nothing. Brokers, Corosync and Pacemaker are left running.
%systemd_postun_with_restart mqhad.service mqha-peer.service mqha-dr.service

%post common
%systemd_post mqha-notify.service

%preun common
%systemd_preun mqha-notify.service

%postun common
%systemd_postun_with_restart mqha-notify.service

%post witness
%systemd_post mqha-witness.service

%preun witness
%systemd_preun mqha-witness.service

%postun witness
%systemd_postun_with_restart mqha-witness.service

# An upgrade restarts no contender, since that would move its broker.
%preun contend
if [ $1 -eq 0 ] && [ -d /run/systemd/system ]; then
    systemctl stop 'mqha-contend@*.service' || :
    systemctl --no-reload disable mqha-contend@.service || :
fi

%preun router
# Without the agent Pacemaker could not stop it, and might fence the node.
if [ $1 -eq 0 ] && ls /run/mqha/routers/*.held >/dev/null 2>&1; then
    echo "A router runs here; first run 'mqha route delete' or 'mqha suspend'." >&2
    exit 1
fi

%post snmp
%systemd_post mqha-snmp.service

%preun snmp
%systemd_preun mqha-snmp.service

%postun snmp
%systemd_postun_with_restart mqha-snmp.service

%post web
%systemd_post mqha-web.service

%preun web
%systemd_preun mqha-web.service

%postun web
%systemd_postun_with_restart mqha-web.service

%if %{with selinux}
%pre selinux
%selinux_relabel_pre -s %{selinuxtype}

%post selinux
%selinux_modules_install -s %{selinuxtype} %{_datadir}/selinux/packages/%{selinuxtype}/%{name}.pp.bz2 %{_datadir}/selinux/packages/%{selinuxtype}/%{name}_ports.cil

%postun selinux
if [ $1 -eq 0 ]; then
    %selinux_modules_uninstall -s %{selinuxtype} %{name}_ports %{name}
fi

%posttrans selinux
%selinux_relabel_post -s %{selinuxtype}
%endif

%files -f mqha.files

%files common -f mqha-common.files
%license LICENSE
%doc README.md CHANGELOG.md docs
%dir %{_sysconfdir}/%{name}
%dir %{_sysconfdir}/%{name}/profiles
%dir %{_sharedstatedir}/%{name}

%files witness -f mqha-witness.files
%dir %attr(0700,root,root) %{_sharedstatedir}/%{name}-witness

%files contend -f mqha-contend.files

%files router -f mqha-router.files

%files snmp -f mqha-snmp.files

%files web -f mqha-web.files

%if %{with selinux}
%files selinux
%license LICENSE
%{_datadir}/selinux/packages/%{selinuxtype}/%{name}.pp.bz2
%{_datadir}/selinux/packages/%{selinuxtype}/%{name}_ports.cil
%endif

%changelog
* Fri Jan 01 2027 The mqha maintainers <maintainers@users.noreply.mqha.example> - 0.2.0-1
- See CHANGELOG.md
