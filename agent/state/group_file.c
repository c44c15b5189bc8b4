#include "state/group_file.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/file.h"
#include "base/paths.h"

static json_t *endpoint_to_json(const struct endpoint *endpoint)
{
    return must(json_pack("{ss ss}", "interface", endpoint->interface, "address", endpoint->address));
}

static bool endpoint_from_json(const json_t *object, struct endpoint *endpoint)
{
    struct in_addr parsed;
    return TEXT_COPY(endpoint->interface, json_text(object, "interface")) &&
           name_is_plain(endpoint->interface) && TEXT_COPY(endpoint->address, json_text(object, "address")) &&
           inet_pton(AF_INET, endpoint->address, &parsed) == 1;
}

json_t *member_to_json(const struct member *member, int heartbeats)
{
    json_t *links = must(json_array());
    for (int link = 0; link < heartbeats; link++)
        json_array_append_new(links, endpoint_to_json(&member->heartbeat[link]));
    json_t *object = must(json_pack("{si so so}", "id", member->id, "heartbeat", links, "replication",
                                    endpoint_to_json(&member->replication)));
    json_put_text(object, "name", member->name);
    return object;
}

int member_from_json(const json_t *object, struct member *member, struct error *err)
{
    *member = (struct member){.id = (int)json_int(object, "id")};
    if (!TEXT_COPY(member->name, json_text(object, "name")) || !name_is_plain(member->name))
        return FAIL(err, FAULT_USAGE,
                    "'%s' cannot name a node; give it a host name of letters, digits, . and -",
                    text_printable(json_text(object, "name")).s);
    const json_t *links = json_object_get(object, "heartbeat");
    size_t count = json_array_size(links);
    bool valid = json_int(object, "id") >= 0 && json_int(object, "id") <= 2 && count >= 1 &&
                 count <= HEARTBEAT_MAX &&
                 endpoint_from_json(json_object_get(object, "replication"), &member->replication);
    for (size_t link = 0; valid && link < count; link++)
        valid = endpoint_from_json(json_array_get(links, link), &member->heartbeat[link]);
    return valid ? (int)count
                 : FAIL(err, FAULT_FAILED, "the description of node %s is damaged", member->name);
}

bool group_exists(void)
{
    return !file_missing(GROUP_FILE);
}

bool group_load(struct group *group, struct error *err)
{
    if (!group_exists())
        return FAIL(
            err, FAULT_NOT_FOUND,
            "this appliance is in no HA group; form one with 'mqha prepare' and 'mqha pair' (prepareha "
            "and crthagrp)");
    json_auto_t *object = json_read_file(GROUP_FILE, err);
    return object != NULL && group_from_json(object, group, err);
}

bool group_from_json(const json_t *object, struct group *group, struct error *err)
{
    group->timing = TIMING_DEFAULT;
    if (json_object_get(object, "timing") != NULL &&
        !timing_parse(json_text(object, "timing"), &group->timing, err))
        return false;
    group->heartbeats = member_from_json(json_object_get(object, "self"), &group->self, err);
    group->first_link = group->heartbeats == 1 && json_int(object, "first_link") == 1;
    return group->heartbeats > 0 && member_from_json(json_object_get(object, "peer"), &group->peer, err) > 0;
}

json_t *group_to_json(const struct group *group)
{
    json_t *object = must(json_pack("{so so}", "self", member_to_json(&group->self, group->heartbeats),
                                    "peer", member_to_json(&group->peer, group->heartbeats)));
    json_put_text(object, "timing", timing_name(group->timing));
    if (group->first_link != 0)
        json_put_int(object, "first_link", group->first_link);
    return object;
}

bool group_save(const struct group *group, struct error *err)
{
    json_auto_t *object = group_to_json(group);
    return json_write_file(GROUP_FILE, object, 0644, err);
}

json_t *key_to_json(const struct group_key *key)
{
    return must(json_pack("{sI sI ss}", "generation", (json_int_t)key->generation, "created",
                          (json_int_t)key->created, "key", key->hex));
}

bool key_from_json(const json_t *object, struct group_key *key, struct error *err)
{
    key->generation = json_int(object, "generation");
    key->created = json_int(object, "created");
    return (key->generation > 0 && TEXT_COPY(key->hex, json_text(object, "key")) &&
            strspn(key->hex, "0123456789abcdef") == KEY_HEX_SIZE - 1) ||
           FAIL(err, FAULT_FAILED, "the group's key is damaged");
}

bool keys_load(struct keys *keys, struct error *err)
{
    *keys = (struct keys){0};
    json_auto_t *object = json_read_file(KEYS_FILE, err);
    const json_t *other = json_object_get(object, "other");
    return object != NULL && key_from_json(json_object_get(object, "current"), &keys->current, err) &&
           (other == NULL || key_from_json(other, &keys->other, err));
}

bool keys_save(const struct keys *keys, struct error *err)
{
    json_auto_t *object = must(json_pack("{so}", "current", key_to_json(&keys->current)));
    if (keys->other.generation > 0)
        json_object_set_new(object, "other", key_to_json(&keys->other));
    return json_write_file(KEYS_FILE, object, 0600, err);
}
