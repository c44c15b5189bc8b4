#include "system/corosync/config.h"

#include <stdio.h>
#include <string.h>

static void put_node(FILE *out, const struct group *group, const struct member *member)
{
    fprintf(out, "    node {\n        name: %s\n        nodeid: %d\n", member->name, member->id);
    for (int link = 0; link < group->heartbeats; link++)
        fprintf(out, "        ring%d_addr: %s\n", group->first_link + link, member->heartbeat[link].address);
    fputs("    }\n", out);
}

char *corosync_config_text(const struct group *group, bool with_peer)
{
    struct timing timing = timing_of(group->timing);
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    fprintf(out,
            "# Written by mqha when the group is formed or changed.\n"
            "totem {\n"
            "    version: 2\n"
            "    cluster_name: mqha\n"
            "    transport: knet\n"
            "    crypto_cipher: aes256\n"
            "    crypto_hash: sha256\n"
            "    # Every packet takes every link, so losing one costs no time.\n"
            "    link_mode: active\n"
            "    token: %d\n"
            "    consensus: %d\n",
            timing.token_ms, timing.consensus_ms);
    for (int link = 0; link < group->heartbeats; link++)
        fprintf(out,
                "    interface {\n"
                "        linknumber: %d\n"
                "        knet_ping_interval: %d\n"
                "        knet_ping_timeout: %d\n"
                "    }\n",
                group->first_link + link, LINK_PING_INTERVAL_MS, timing.link_timeout_ms);
    fputs("}\n\n"
          "quorum {\n"
          "    provider: corosync_votequorum\n"
          "    two_node: 1\n"
          "    # The state of its disks, not a vote, decides whether a node may start alone.\n"
          "    wait_for_all: 0\n"
          "}\n\n"
          "logging {\n"
          "    to_syslog: yes\n"
          "}\n\n"
          "nodelist {\n",
          out);
    for (int id = 1; id <= 2; id++) {
        if (id == group->self.id)
            put_node(out, group, &group->self);
        else if (with_peer)
            put_node(out, group, &group->peer);
    }
    fputs("}\n", out);
    fclose(out);
    return text;
}

bool corosync_config_is_example(const char *text)
{
    AUTO_FREE char *copy = must(strdup(text));
    int addresses = 0;
    int loopback = 0;
    char *rest;
    for (char *line = strtok_r(copy, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        line = text_trim(line);
        char *value = strstr(line, "addr:");
        if (line[0] == '#' || value == NULL)
            continue;
        addresses++;
        loopback += text_is(text_trim(value + strlen("addr:")), "127.0.0.1");
    }
    return addresses == 1 && loopback == 1;
}
