/* The commands that carry DRBD's shared secret. drbdadm would pass it to drbdsetup on a command line, which
 * any user can read. So drbdadm only prints that line, and this makes a request of it. */
#pragma once

#include "base/text.h"
#include "system/drbd/request.h"

enum net_change {
    NET_CREATE,         /* 8.4's connect, or 9's new-peer */
    NET_CREATE_DISCARD, /* 8.4's connect --discard-my-data */
    NET_UPDATE,         /* net-options */
};

struct net_request {
    struct drbd_request request;
    struct text left_out; /* the name of an option that mqha never writes, or "" */
};

/* From what 'drbdadm -d' prints for connect on module 8, or for new-peer on 9. No error quotes it. */
bool net_request_parse(const char *line, int module, enum net_change change, struct net_request *request,
                       struct error *err);
