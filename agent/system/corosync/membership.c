#include "system/corosync/membership.h"

#include <corosync/corotypes.h>

#include <corosync/cfg.h>
#include <corosync/cmap.h>
#include <corosync/quorum.h>
#include <stdlib.h>

#include "base/clock.h"

struct membership_watch {
    quorum_handle_t quorum;
    corosync_cfg_handle_t cfg;
    cmap_handle_t statistics;
    unsigned peer;
    int heartbeats, first_link;
    int token_overdue_ms;
    uint64_t tokens;
    int64_t opened, token_seen;
    bool peer_is_member;
    uint32_t down_counts[HEARTBEAT_MAX];
    struct membership last;
};

static void on_members(quorum_handle_t handle, uint32_t quorate, uint64_t ring, uint32_t count,
                       uint32_t *members)
{
    (void)quorate;
    (void)ring;
    const void *context;
    if (quorum_context_get(handle, &context) != CS_OK)
        return;
    struct membership_watch *watch = (struct membership_watch *)context;
    watch->peer_is_member = false;
    for (uint32_t i = 0; i < count; i++)
        watch->peer_is_member = watch->peer_is_member || members[i] == watch->peer;
}

struct membership_watch *membership_open(const struct group *group)
{
    struct membership_watch *watch = must(calloc(1, sizeof *watch));
    watch->peer = (unsigned)group->peer.id;
    watch->heartbeats = group->heartbeats;
    watch->first_link = group->first_link;
    watch->token_overdue_ms = timing_of(group->timing).token_overdue_ms;
    watch->opened = watch->token_seen = clock_now();
    quorum_callbacks_t callbacks = {.quorum_notify_fn = on_members};
    uint32_t type;
    if (quorum_initialize(&watch->quorum, &callbacks, &type) == CS_OK &&
        quorum_context_set(watch->quorum, watch) == CS_OK &&
        quorum_trackstart(watch->quorum, CS_TRACK_CHANGES) == CS_OK &&
        corosync_cfg_initialize(&watch->cfg, NULL) == CS_OK &&
        cmap_initialize_map(&watch->statistics, CMAP_MAP_STATS) == CS_OK)
        return watch;
    membership_close(watch);
    return NULL;
}

void membership_close(struct membership_watch *watch)
{
    if (watch->quorum != 0)
        quorum_finalize(watch->quorum);
    if (watch->cfg != 0)
        corosync_cfg_finalize(watch->cfg);
    if (watch->statistics != 0)
        cmap_finalize(watch->statistics);
    free(watch);
}

int membership_fd(const struct membership_watch *watch)
{
    int fd = -1;
    quorum_fd_get(watch->quorum, &fd);
    return fd;
}

static bool flapped(struct membership_watch *watch, int link)
{
    uint32_t count;
    struct text key = text_of("stats.knet.node%u.link%d.down_count", watch->peer, watch->first_link + link);
    if (cmap_get_uint32(watch->statistics, key.s, &count) != CS_OK)
        return false;
    bool more = count > watch->down_counts[link];
    watch->down_counts[link] = count;
    return more && watch->last.links[link] == PRESENCE_UP;
}

/* Corosync's own time since the last token is brought up to date only every 1.5 s. */
static enum presence token_presence(struct membership_watch *watch)
{
    uint64_t tokens;
    int64_t asked = clock_now();
    if (cmap_get_uint64(watch->statistics, "stats.srp.orf_token_rx", &tokens) != CS_OK)
        return PRESENCE_UNKNOWN;
    if (tokens != watch->tokens)
        watch->token_seen = clock_now();
    watch->tokens = tokens;
    return asked - watch->token_seen >= watch->token_overdue_ms ? PRESENCE_DOWN : PRESENCE_UP;
}

/* What has not been seen up yet gets some time to join before it counts as down. */
static enum presence presence_of(const struct membership_watch *watch, bool up, enum presence before)
{
    if (up)
        return PRESENCE_UP;
    bool starting = before == PRESENCE_UNKNOWN && clock_now() - watch->opened < JOIN_GRACE_MS;
    return starting ? PRESENCE_UNKNOWN : PRESENCE_DOWN;
}

bool membership_read(struct membership_watch *watch, struct membership *membership)
{
    cs_error_t result = quorum_dispatch(watch->quorum, CS_DISPATCH_ALL);
    if (result != CS_OK && result != CS_ERR_TRY_AGAIN)
        return false;

    struct corosync_cfg_node_status_v1 status = {.version = CFG_NODE_STATUS_V1};
    result = corosync_cfg_node_status_get(watch->cfg, watch->peer, CFG_NODE_STATUS_V1, &status);
    if (result == CS_ERR_LIBRARY || result == CS_ERR_BAD_HANDLE)
        return false;
    for (int link = 0; result == CS_OK && link < watch->heartbeats; link++) {
        bool up = !flapped(watch, link) && status.link_status[watch->first_link + link].connected;
        watch->last.links[link] = presence_of(watch, up, watch->last.links[link]);
    }
    watch->last.peer = presence_of(watch, watch->peer_is_member, watch->last.peer);
    watch->last.token = token_presence(watch);
    *membership = watch->last;
    return true;
}
