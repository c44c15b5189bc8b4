/* Asking the neighbours on each of the clients' interfaces, and telling the peer of them. */
#pragma once

#include "state/neighbours_file.h"

/* A gateway and three clients are enough to tell whether a cable works. */
#define NEIGHBOURS_PER_INTERFACE 4

struct roll_call {
    struct neighbours heard;  /* the first to answer on each interface where any did */
    struct neighbours silent; /* one for each of the other interfaces */
};

struct roll_call network_call_roll(const struct neighbours *asked, const struct group *group);

bool network_has_interface(const struct neighbours *list, const char *interface);

/* What to remember after a roll call: on each interface that was known or has answered, the first few. */
struct neighbours network_remember(const struct neighbours *known, const struct neighbours *asked,
                                   const struct roll_call *call);
