#include "addons/router/return_path.h"

#include <fcntl.h>
#include <net/if.h>

#include "base/file.h"
#include "base/spawn.h"

/* Translated connections take their ports from below those of the node's own. */
#define LOWEST_PORT 1024
#define HIGHEST_PORT 32767

#define MARK_BASE 0x00a00000u

static struct text dummy_of(const struct place *service)
{
    const uint8_t *bytes = ip_bytes(&service->ip);
    return text_of("mqha%02x%02x%02x%02x", bytes[0], bytes[1], bytes[2], bytes[3]);
}

/* The filters' priority, the zone of the connections and their packets' mark. */
static unsigned number_of(const char *dummy)
{
    return 20000 + if_nametoindex(dummy) % 10000;
}

/* The larger side of the service's own port. */
static struct text port_range(int port)
{
    if (port < LOWEST_PORT || port > HIGHEST_PORT)
        return text_of("%d-%d", LOWEST_PORT, HIGHEST_PORT);
    return port - LOWEST_PORT > HIGHEST_PORT - port ? text_of("%d-%d", LOWEST_PORT, port - 1)
                                                    : text_of("%d-%d", port + 1, HIGHEST_PORT);
}

static bool set_option(const char *interface, const char *name, char value, struct error *err)
{
    struct text path = text_of("/proc/sys/net/ipv4/conf/%s/%s", interface, name);
    AUTO_CLOSE int fd = open(path.s, O_WRONLY | O_CLOEXEC);
    return (fd >= 0 && file_write_all(fd, &value, 1)) || FAIL_ERRNO(err, "cannot set %s", path.s);
}

static void remove_filters(const char *interface, const char *dummy)
{
    struct text script = text_of("filter del dev %s ingress pref %u\nfilter del dev %s egress pref %u\n",
                                 interface, number_of(dummy), interface, number_of(dummy));
    spawn_run(ARGV("tc", "-force", "-batch", "-"), script.s, SPAWN_DEADLINE_MS, NULL, NULL);
}

/* A zone keeps these connections apart from a firewall's and another router's, where the kernel has zones. */
static bool add_filters(const struct place *service, const char *interface, const char *dummy, bool zoned,
                        struct error *err)
{
    unsigned number = number_of(dummy), mark = MARK_BASE + number;
    struct text address = ip_text(&service->ip), ports = port_range(service->port);
    struct text incoming =
        text_of("filter add dev %s ingress pref %u protocol ip flower skip_hw ip_proto tcp dst_ip %s",
                interface, number, address.s);
    struct text zone = zoned ? text_of("zone %u", number) : text_of("%s", "");
    char script[2048];
    TEXT_FORMAT(
        script,
        "%s dst_port %d action skbedit mark %u\n"
        "%s dst_port %s action ct %s nat pipe action ct clear pipe action mirred ingress redirect dev %s\n"
        "filter add dev %s egress pref %u protocol ip handle %u fw indev %s "
        "action ct commit %s nat src addr %s port %s\n",
        incoming.s, service->port, mark, incoming.s, ports.s, zone.s, dummy, interface, number, mark,
        interface, zone.s, address.s, ports.s);
    RUN(NULL, "tc", "qdisc", "add", "dev", interface, "clsact"); /* fails if it is there */
    if (spawn_run(ARGV("tc", "-batch", "-"), script, SPAWN_DEADLINE_MS, NULL, err))
        return true;
    remove_filters(interface, dummy);
    return false;
}

/* A loose check of the source outweighs a strict one for all interfaces, and wants an address on this one. */
bool return_path_open(const struct place *service, const char *interface, struct error *err)
{
    struct text dummy = dummy_of(service);
    struct text script =
        text_of("link add %s type dummy\naddress add %s/32 dev %s scope host\nlink set %s up\n", dummy.s,
                ip_text(&service->ip).s, dummy.s, dummy.s);
    return (return_path_close(service, interface, err) &&
            spawn_run(ARGV("ip", "-batch", "-"), script.s, SPAWN_DEADLINE_MS, NULL, err) &&
            set_option(dummy.s, "rp_filter", '2', err) && set_option(dummy.s, "forwarding", '1', err) &&
            (add_filters(service, interface, dummy.s, true, NULL) ||
             add_filters(service, interface, dummy.s, false, err))) ||
           FAIL(err, FAULT_UNAVAILABLE,
                "cannot bring replies back through %s, which needs iproute2 and the modules dummy, "
                "sch_ingress, cls_flower, cls_fw, act_ct, act_mirred and act_skbedit (%s)",
                interface, err->text);
}

bool return_path_close(const struct place *service, const char *interface, struct error *err)
{
    struct text dummy = dummy_of(service);
    if (if_nametoindex(dummy.s) == 0)
        return true;
    remove_filters(interface, dummy.s);
    return RUN(err, "ip", "link", "del", dummy.s);
}
