#!/bin/sh
# Names and addresses each interface from its MAC address, 02:77:00:00:NETWORK:HOST.
set -eu

for device in /sys/class/net/*; do
    read -r mac <"$device/address" || continue
    case $mac in
    02:77:00:00:00:*) name=eth0 network=0 ;;
    02:77:00:00:01:*) name=eth13 network=1 ;;
    02:77:00:00:02:*) name=eth17 network=2 ;;
    02:77:00:00:03:*) name=eth21 network=3 ;;
    02:77:00:00:04:*) name=uplink network=4 ;;
    02:77:00:00:05:*) name=wan network=5 ;;
    02:77:00:00:09:*) name=mgmt network=9 ;;
    *) continue ;;
    esac
    # No address may be reachable through another interface, or a cut would not be one.
    echo 1 >"/proc/sys/net/ipv4/conf/${device##*/}/arp_ignore"
    echo 2 >"/proc/sys/net/ipv4/conf/${device##*/}/arp_announce"
    # The clients' network also has IPv6, if the kernel has. Like the IPv4 address, it outlasts a link down.
    settings=/proc/sys/net/ipv6/conf/${device##*/} ipv6=
    if [ "$name" = eth0 ] && [ -d "$settings" ] && echo 1 >"$settings/keep_addr_on_down"; then
        ipv6=fd77::${mac##*:0}/64
    fi
    echo "link set dev ${device##*/} name $name"
    echo "address add 10.77.$network.${mac##*:0}/24 dev $name"
    echo "link set dev $name up"
    [ -z "$ipv6" ] || echo "address add $ipv6 dev $name nodad"
done | ip -force -batch -
[ ! -e /etc/mqlab-wan ] || sh /etc/mqlab-wan
