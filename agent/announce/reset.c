#include "announce/reset.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"

/* So that neither the interface's queue nor the answers overflow. */
#define BURST 100
#define BURST_PAUSE_MS 2

struct text tcp_ends_text(const struct tcp_ends *ends)
{
    char local[INET_ADDRSTRLEN];
    char remote[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &ends->local, local, sizeof local);
    inet_ntop(AF_INET, &ends->remote, remote, sizeof remote);
    return text_of("%s:%d %s:%d", local, ends->local_port, remote, ends->remote_port);
}

static bool parse_end(const char *address, const char *port, struct in_addr *host, uint16_t *number)
{
    int64_t value;
    if (inet_pton(AF_INET, address, host) != 1 || !text_to_int(port, 1, UINT16_MAX, &value))
        return false;
    *number = (uint16_t)value;
    return true;
}

bool tcp_ends_parse(const char *text, struct tcp_ends *ends)
{
    char words[4][INET_ADDRSTRLEN];
    int length = 0;
    return text != NULL &&
           sscanf(text, "%15[0-9.]:%6[0-9] %15[0-9.]:%6[0-9]%n", words[0], words[1], words[2], words[3],
                  &length) == 4 &&
           text[length] == '\0' && parse_end(words[0], words[1], &ends->local, &ends->local_port) &&
           parse_end(words[2], words[3], &ends->remote, &ends->remote_port);
}

static struct tcphdr bare_ack(const struct tcp_ends *ends)
{
    struct {
        struct in_addr source, destination;
        uint16_t protocol, length;
        struct tcphdr header;
    } summed = {ends->local,
                ends->remote,
                htons(IPPROTO_TCP),
                htons(sizeof(struct tcphdr)),
                {.th_sport = htons(ends->local_port),
                 .th_dport = htons(ends->remote_port),
                 .th_off = sizeof(struct tcphdr) / 4,
                 .th_flags = TH_ACK,
                 .th_win = htons(1024)}};
    uint16_t words[sizeof summed / 2];
    memcpy(words, &summed, sizeof words);
    uint32_t sum = 0;
    for (size_t i = 0; i < COUNT(words); i++)
        sum += words[i];
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    summed.header.th_sum = (uint16_t)~sum;
    return summed.header;
}

void reset_provoke(const struct tcp_ends *connections, size_t count)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_TCP);
    for (size_t i = 0; fd >= 0 && i < count; i++) {
        struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = connections[i].local};
        struct sockaddr_in to = {.sin_family = AF_INET, .sin_addr = connections[i].remote};
        struct tcphdr ack = bare_ack(&connections[i]);
        if (bind(fd, (struct sockaddr *)&from, sizeof from) == 0)
            sendto(fd, &ack, sizeof ack, MSG_DONTWAIT, (struct sockaddr *)&to, sizeof to);
        if (i % BURST == BURST - 1)
            clock_sleep(BURST_PAUSE_MS);
    }
}
