/* Tests of the real network code, on two machines that are network namespaces joined by a veth pair. They
 * belong to a child process, have no name and no other link, and go when it ends. */
#pragma once

#include "tests/unit/check.h"

/* Each has an eth0 in 192.0.2.0/24 and 2001:db8::/64, with the host number 1 or 2. */
enum machine {
    NODE,
    CLIENT,
};
#define NODE_MAC "02:00:00:00:00:01"

/* It begins on NODE. Where namespaces are forbidden or iproute2 is missing, it is a counted skip. */
#define NETWORK_TEST(name)                                                                                   \
    static void name##_body(void);                                                                           \
    TEST(name)                                                                                               \
    {                                                                                                        \
        namespaces_run(#name, name##_body);                                                                  \
    }                                                                                                        \
    static void name##_body(void)

void namespaces_run(const char *name, void (*body)(void));

/* A socket stays on the machine where it was made. */
void go_to(enum machine machine);

/* Runs one command of ip(8) on the present machine, checks that it succeeds, and gives its output. */
struct text ip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Waits until the output of that command has `part`. */
bool ip_shows(const char *command, const char *part);

/* Sets one of the present machine's files in /proc/sys/net. */
void set_network_option(const char *name, const char *value);
