/* Whether a broker serves. An open port is not enough: it must answer in its own protocol. */
#pragma once

#include "system/broker/profile.h"

struct probe {
    const struct profile *profile;
    const struct values *values;
    int port;
    int wait_ms;
    int gap_ms;          /* once the broker has said something else, a silence this long ends its reply */
    const char *address; /* NULL for loopback */
};

enum probe_answer {
    PROBE_NOT_READY,
    PROBE_NO_REPLY, /* it took the connection, and closed it or stayed silent */
    PROBE_READY,
    PROBE_FULL, /* it serves, and says that it takes no more clients */
};

/* A broker that refuses the probe, in its protocol or because it wants a client certificate, serves too.
 * *tls says what to try first, and then what was answered. */
enum probe_answer probe_ask(const struct probe *probe, bool *tls);
bool probe_ready(const struct probe *probe, bool *tls);

/* Patterns with escapes, for the broker on loopback. */
struct exchange {
    const char *send;
    const char *expect;
    const char *refused; /* may be empty */
    const struct values *values;
    int port;
    int wait_ms;
    bool tls;
};

enum probe_verdict {
    EXCHANGE_OTHER,
    EXCHANGE_EXPECTED,
    EXCHANGE_REFUSED
};

/* Reads until either pattern has come, or FILE_READ_MAX bytes. *reply is all that came, with a blank for each
 * zero byte, for the caller to free. */
enum probe_verdict probe_exchange(const struct exchange *exchange, char **reply);

/* False if something on this node listens on the port. */
bool probe_port_free(int port);
