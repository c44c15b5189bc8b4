#include "system/drbd/config.h"

#include <stdio.h>

#include "base/paths.h"

struct drbd_resource drbd_of(const struct qm *qm)
{
    struct drbd_resource resource = {.minor = MINOR_BASE + qm->slot};
    TEXT_FORMAT(resource.name, DRBD_RESOURCE_PREFIX "%s", qm->id);
    return resource;
}

struct text drbd_device(const struct qm *qm)
{
    return text_of("/dev/drbd%d", MINOR_BASE + qm->slot);
}

int64_t drbd_metadata_mb(int64_t size_mb)
{
    return size_mb / 32768 + 2; /* one bit for 4 KB, and the activity log */
}

static void put_host(FILE *out, const struct drbd_setup *setup, const char *name, const struct member *member)
{
    fprintf(out, "    on \"%s\" {\n", name);
    if (setup->module >= 9)
        fprintf(out, "        node-id %d;\n", member->id - 1);
    fprintf(out, "        address %s:%d;\n    }\n", member->replication.address,
            PORT_REPLICATION_BASE + setup->qm->slot);
}

char *drbd_config_text(const struct drbd_setup *setup)
{
    static const char *const hooks[] = {"fence-peer",           "split-brain", "before-resync-source",
                                        "before-resync-target", "out-of-sync", "local-io-error"};
    /* The only policy that holds writes while the hook decides. */
    static const char fencing[] = "        fencing resource-and-stonith;\n";
    bool nine = setup->module >= 9;
    struct timing timing = timing_of(setup->group->timing);

    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    fprintf(out,
            "# Written by mqha each time the replica starts. Changes are lost.\n"
            "resource \"%s\" {\n"
            "    device minor %d;\n"
            "    disk \"%s\";\n"
            "    meta-disk internal;\n",
            drbd_of(setup->qm).name, MINOR_BASE + setup->qm->slot, setup->backing);
    /* A write holds its extent at the peer until a peer ack, and drbd_empty_activity_log() follows a demotion
     * within milliseconds. */
    if (nine)
        fputs("    options {\n        auto-promote no;\n        peer-ack-delay 1;\n    }\n", out);
    /* A resync asks for at most half of max-buffers in 0.1 s. More in flight than c-fill-target would queue
     * ahead of the clients' writes, and while those write it slows to c-min-rate. */
    fprintf(out,
            "    disk {\n"
            "%s"
            "        on-io-error call-local-io-error;\n"
            "        c-plan-ahead 2;\n"
            "        c-fill-target 3M;\n"
            "        c-min-rate 20M;\n"
            "        c-max-rate 2G;\n"
            "        resync-rate 100M;\n"
            "    }\n"
            "    net {\n"
            "%s"
            "        protocol C;\n"
            "        cram-hmac-alg sha256;\n"
            "        verify-alg sha256;\n"
            "        shared-secret \"%s\";\n"
            "        after-sb-0pri disconnect;\n"
            "        after-sb-1pri disconnect;\n"
            "        after-sb-2pri disconnect;\n"
            "        rr-conflict disconnect;\n"
            "        ping-int %d;\n"
            "        ping-timeout %d;\n"
            "        timeout %d;\n"
            "        connect-int %d;\n"
            "        max-buffers 36864;\n"
            "    }\n"
            "    handlers {\n",
            nine ? "" : fencing, nine ? fencing : "", setup->secret, DRBD_PING_INTERVAL_S,
            timing.ping_timeout_ms / 100, timing.reply_timeout_ms / 100, timing.connect_interval_s);
    for (size_t i = 0; i < COUNT(hooks); i++)
        fprintf(out, "        %s \"exec " HOOK_PROGRAM " %s\";\n", hooks[i], hooks[i]);
    fputs("    }\n", out);
    /* drbdadm takes "_this_host" for whichever host it runs on. Each node has its own file, so no real name
     * is needed, and renaming a host breaks nothing. */
    put_host(out, setup, "_this_host", &setup->group->self);
    put_host(out, setup, "mqha-peer", &setup->group->peer);
    fputs("}\n", out);
    fclose(out);
    return text;
}
