#include "system/net/reset.h"

#include <netinet/tcp.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"

/* So that neither the interface's queue nor the answers overflow. */
#define BURST 100
#define BURST_PAUSE_MS 2

struct text tcp_ends_text(const struct tcp_ends *ends)
{
    return text_of("%s %s", ip_text_with_port(&ends->local, ends->local_port).s,
                   ip_text_with_port(&ends->remote, ends->remote_port).s);
}

static bool parse_end(const char *text, struct in6_addr *ip, uint16_t *port)
{
    int number = 0;
    bool parsed = ip_parse_with_port(text, 0, ip, &number);
    *port = (uint16_t)number;
    return parsed;
}

bool tcp_ends_parse(const char *text, struct tcp_ends *ends)
{
    struct text copy;
    char *blank = text != NULL && TEXT_COPY(copy.s, text) ? strchr(copy.s, ' ') : NULL;
    if (blank == NULL)
        return false;
    *blank = '\0';
    return parse_end(copy.s, &ends->local, &ends->local_port) &&
           parse_end(blank + 1, &ends->remote, &ends->remote_port) &&
           ip_family(&ends->local) == ip_family(&ends->remote);
}

static uint32_t sum_words(const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint32_t sum = 0;
    for (size_t i = 0; i < size; i += 2)
        sum += (uint32_t)bytes[i] << 8 | bytes[i + 1];
    return sum;
}

static struct tcphdr bare_ack(const struct tcp_ends *ends)
{
    struct tcphdr header = {.th_sport = htons(ends->local_port),
                            .th_dport = htons(ends->remote_port),
                            .th_off = sizeof header / 4,
                            .th_flags = TH_ACK,
                            .th_win = htons(1024)};
    /* The pseudo-headers of the two families differ only in order and padding, which a sum does not see. */
    uint32_t sum = sum_words(ip_bytes(&ends->local), ip_size(&ends->local)) +
                   sum_words(ip_bytes(&ends->remote), ip_size(&ends->remote)) + IPPROTO_TCP + sizeof header +
                   sum_words(&header, sizeof header);
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    header.th_sum = htons((uint16_t)~sum);
    return header;
}

static void provoke_family(int family, const struct tcp_ends *connections, size_t count)
{
    AUTO_CLOSE int fd = socket(family, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_TCP);
    size_t tried = 0;
    for (size_t i = 0; fd >= 0 && i < count; i++) {
        if (ip_family(&connections[i].local) != family)
            continue;
        union ip_socket_address from = ip_socket_address(&connections[i].local, 0);
        union ip_socket_address to = ip_socket_address(&connections[i].remote, 0);
        struct tcphdr ack = bare_ack(&connections[i]);
        if (bind(fd, &from.any, sizeof from) == 0)
            sendto(fd, &ack, sizeof ack, MSG_DONTWAIT, &to.any, sizeof to);
        if (++tried % BURST == 0)
            clock_sleep(BURST_PAUSE_MS);
    }
}

void reset_provoke(const struct tcp_ends *connections, size_t count)
{
    provoke_family(AF_INET, connections, count);
    provoke_family(AF_INET6, connections, count);
}
