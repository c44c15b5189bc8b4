#include "addons/router/ipvs.h"

#include <errno.h>
#include <linux/ip_vs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/spawn.h"

#define KERNEL_IDLE_S (15 * 60)
#define OUR_IDLE_S (24 * 60 * 60)

/* Both leave the cause in errno. It is ENOPROTOOPT where the kernel has no IPVS. */
static bool tell(int command, const void *data, size_t size)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && setsockopt(fd, IPPROTO_IP, command, data, (socklen_t)size) == 0;
}

static bool ask(int command, void *data, size_t size)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && getsockopt(fd, IPPROTO_IP, command, data, &(socklen_t){(socklen_t)size}) == 0;
}

static uint32_t host_of(const struct place *place)
{
    uint32_t host;
    memcpy(&host, ip_bytes(&place->ip), sizeof host);
    return host;
}

static struct ip_vs_service_user service_of(const struct place *place)
{
    return (struct ip_vs_service_user){.protocol = IPPROTO_TCP,
                                       .addr = host_of(place),
                                       .port = htons((uint16_t)place->port),
                                       .sched_name = "wrr",
                                       .netmask = UINT32_MAX};
}

bool ipvs_prepare(struct error *err)
{
    struct ip_vs_timeout_user timeouts;
    RUN(NULL, "modprobe", "ip_vs_wrr");
    if (!ask(IP_VS_SO_GET_TIMEOUT, &timeouts, sizeof timeouts))
        return errno == EPERM ? FAIL(err, FAULT_DENIED, "only root can have the kernel route connections")
                              : FAIL(err, FAULT_UNAVAILABLE,
                                     "this kernel has no IPVS, which routes connections; install the modules "
                                     "ip_vs and ip_vs_wrr");
    /* A timeout of 0 stays as it is. */
    const struct ip_vs_timeout_user longer = {.tcp_timeout = OUR_IDLE_S};
    return timeouts.tcp_timeout != KERNEL_IDLE_S || tell(IP_VS_SO_SET_TIMEOUT, &longer, sizeof longer) ||
           FAIL_ERRNO(err, "cannot set the timeout of IPVS");
}

struct ipvs_server *ipvs_ensure_service(const struct place *service, int *count, struct error *err)
{
    const struct ip_vs_service_user wanted = service_of(service);
    struct ip_vs_service_entry entry = {
        .protocol = wanted.protocol, .addr = wanted.addr, .port = wanted.port};
    if (!ask(IP_VS_SO_GET_SERVICE, &entry, sizeof entry) && !tell(IP_VS_SO_SET_ADD, &wanted, sizeof wanted))
        return FAIL_ERRNO_NULL(err, "cannot add %s to IPVS", place_text(service).s);
    size_t size = sizeof(struct ip_vs_get_dests) + entry.num_dests * sizeof(struct ip_vs_dest_entry);
    struct ip_vs_get_dests *table = must(calloc(1, size));
    *table = (struct ip_vs_get_dests){
        .protocol = wanted.protocol, .addr = wanted.addr, .port = wanted.port, .num_dests = entry.num_dests};
    struct ipvs_server *servers = NULL;
    if (ask(IP_VS_SO_GET_DESTS, table, size))
        servers = must(calloc(entry.num_dests + 1, sizeof *servers));
    else
        error_set_errno(err, "cannot read %s from IPVS", place_text(service).s);
    *count = 0;
    for (const struct ip_vs_dest_entry *each = table->entrytable;
         servers != NULL && each < table->entrytable + entry.num_dests && each->port != 0; each++)
        servers[(*count)++] = (struct ipvs_server){{ip_from_bytes(AF_INET, &each->addr), ntohs(each->port)},
                                                   each->weight,
                                                   (int)each->activeconns,
                                                   (int)each->inactconns,
                                                   each->stats.conns};
    free(table);
    return servers;
}

bool ipvs_remove_service(const struct place *service, struct error *err)
{
    const struct ip_vs_service_user wanted = service_of(service);
    return tell(IP_VS_SO_SET_DEL, &wanted, sizeof wanted) || errno == ESRCH || errno == ENOPROTOOPT ||
           FAIL_ERRNO(err, "cannot remove %s from IPVS", place_text(service).s);
}

static bool change_server(int command, const struct place *service, const struct place *server, int weight)
{
    const struct {
        struct ip_vs_service_user service;
        struct ip_vs_dest_user server;
    } both = {service_of(service),
              {.addr = host_of(server),
               .port = htons((uint16_t)server->port),
               .conn_flags = IP_VS_CONN_F_MASQ,
               .weight = weight}};
    return tell(command, &both, sizeof both);
}

bool ipvs_set_server(const struct place *service, const struct place *server, int weight, struct error *err)
{
    return change_server(IP_VS_SO_SET_EDITDEST, service, server, weight) ||
           (errno == ENOENT && change_server(IP_VS_SO_SET_ADDDEST, service, server, weight)) ||
           FAIL_ERRNO(err, "cannot give %s to IPVS", place_text(server).s);
}

bool ipvs_remove_server(const struct place *service, const struct place *server, struct error *err)
{
    return change_server(IP_VS_SO_SET_DELDEST, service, server, 0) || errno == ENOENT ||
           FAIL_ERRNO(err, "cannot remove %s from IPVS", place_text(server).s);
}
