/* Endpoints, members, keys, corosync.conf and the names of timing profiles. */
#include <stdio.h>
#include <strings.h>

#include "core/qm.h"
#include "state/group_file.h"
#include "state/neighbours_file.h"
#include "system/corosync/config.h"
#include "tests/fuzz/property.h"

static bool same_endpoint(const struct endpoint *a, const struct endpoint *b)
{
    return text_is(a->address, b->address) && text_is(a->interface, b->interface);
}

/* Only IPv6 has other spellings than the one that is kept, and no link may use it. */
static void check_floating(const struct endpoint *endpoint, const char *input)
{
    struct in6_addr ip;
    EXPECT(ip_parse(endpoint->address, &ip) && text_is(ip_text(&ip).s, endpoint->address));
    EXPECT(name_is_plain(endpoint->interface) &&
           strstr(input, text_of("@%s", endpoint->interface).s) != NULL);
    EXPECT(address_check(endpoint->address, NULL) == (ip_family(&ip) == AF_INET));
    if (ip_family(&ip) == AF_INET)
        EXPECT(strstr(input, endpoints_text(endpoint, 1).s) != NULL &&
               !text_starts(endpoint->address, "127.") && !text_starts(endpoint->address, "0"));
    else
        EXPECT(endpoint->address[strspn(endpoint->address, "0123456789abcdef:")] == '\0' &&
               ip.s6_addr[0] != 0 && !IN6_IS_ADDR_MULTICAST(&ip) && !IN6_IS_ADDR_LINKLOCAL(&ip));
}

void property_endpoints(const struct input *input)
{
    struct endpoint list[QM_ADDRESS_MAX], again[QM_ADDRESS_MAX];
    int count, recount;
    struct error err = {0};
    bool parsed = endpoints_parse(input->text, list, QM_ADDRESS_MAX, &count, &err);
    EXPECT(count >= 0 && count <= QM_ADDRESS_MAX && (parsed || well_refused(&err, FAULT_USAGE)));

    /* The CIB's reader also uses what came before a mistake. */
    EXPECT(endpoints_parse(endpoints_text(list, count).s, again, count, &recount, NULL) && recount == count);
    for (int i = 0; i < count; i++) {
        EXPECT(same_endpoint(&list[i], &again[i]));
        check_floating(&list[i], input->text);
    }
    int signs = 0;
    for (const char *c = input->text; *c != '\0'; c++)
        signs += *c == '@';
    EXPECT(!parsed || signs == count);
    EXPECT(count == 0 || !endpoints_parse(input->text, again, count - 1, &recount, NULL));
}

void property_neighbours(const struct input *input)
{
    json_auto_t *object = json_loads(input->text, 0, NULL);
    struct neighbours known = neighbours_from_json(object);
    struct in6_addr ip;
    EXPECT(known.count <= NEIGHBOURS_MAX && known.peer_count <= NEIGHBOURS_PEER_MAX);
    for (int i = 0; i < known.count; i++)
        EXPECT(ip_parse(known.each[i].address, &ip) && name_is_plain(known.each[i].interface));
    for (int i = 0; i < known.peer_count; i++)
        EXPECT(address_check(known.peer[i], NULL));

    json_auto_t *written = neighbours_to_json(&known);
    struct neighbours again = neighbours_from_json(written);
    json_auto_t *rewritten = neighbours_to_json(&again);
    EXPECT(json_equal(written, rewritten));
}

void property_member(const struct input *input)
{
    json_auto_t *object = json_loads(input->text, 0, NULL);
    struct member member, again;
    struct error err = {0};
    int links = member_from_json(object, &member, &err);
    if (links == 0) {
        EXPECT(well_refused(&err, FAULT_USAGE) || well_refused(&err, FAULT_FAILED));
        return;
    }
    EXPECT(links <= HEARTBEAT_MAX && (size_t)links == json_array_size(json_object_get(object, "heartbeat")));
    EXPECT(member.id >= 0 && member.id <= 2 && member.id == json_int(object, "id"));
    EXPECT(text_is(member.name, json_text(object, "name")) && strpbrk(member.name, " \n\"{};#/") == NULL);

    json_auto_t *written = member_to_json(&member, links);
    EXPECT(member_from_json(written, &again, NULL) == links && again.id == member.id);
    EXPECT(text_is(again.name, member.name) && same_endpoint(&again.replication, &member.replication));
    EXPECT(strchr(member.replication.address, ':') == NULL);
    for (int link = 0; link < links; link++)
        EXPECT(same_endpoint(&again.heartbeat[link], &member.heartbeat[link]) &&
               strchr(member.heartbeat[link].address, ':') == NULL);

    /* No group's configuration passes for the example, which may be overwritten. */
    struct group group = {links, member, member, TIMING_DEFAULT, 0};
    group.self.id = 1;
    group.peer.id = 2;
    AUTO_FREE char *config = corosync_config_text(&group, true);
    EXPECT(!corosync_config_is_example(config));
}

void property_key(const struct input *input)
{
    json_auto_t *object = json_loads(input->text, 0, NULL);
    struct group_key key, again;
    struct error err = {0};
    if (!key_from_json(object, &key, &err)) {
        EXPECT(text_is(err.text, "the group's key is damaged")); /* and never quoted */
        return;
    }
    EXPECT(key.generation > 0 && strlen(key.hex) == KEY_HEX_SIZE - 1 &&
           text_is(key.hex, json_text(object, "key")));
    EXPECT(key.hex[strspn(key.hex, "0123456789abcdef")] == '\0');
    json_auto_t *written = key_to_json(&key);
    EXPECT(key_from_json(written, &again, NULL));
    EXPECT(again.generation == key.generation && again.created == key.created && text_is(again.hex, key.hex));
}

static bool is_example_with(const char *text, const char *line)
{
    AUTO_FREE char *longer = NULL;
    return corosync_config_is_example(must(asprintf(&longer, "%s\n%s\n", text, line) < 0 ? NULL : longer));
}

void property_corosync(const struct input *input)
{
    bool example = corosync_config_is_example(input->text);
    EXPECT(!example || strstr(input->text, "127.0.0.1") != NULL);
    EXPECT(is_example_with(input->text, "\t# ring0_addr: 192.0.2.1") == example);
    EXPECT(!is_example_with(input->text, "\tring0_addr: 192.0.2.1"));
    bool with_loopback = is_example_with(input->text, "ring0_addr: 127.0.0.1\r");
    EXPECT(!(example && with_loopback) && (with_loopback || strstr(input->text, "addr:") != NULL));
}

void property_timing(const struct input *input)
{
    enum timing_profile profile = TIMING_PROFILES;
    struct error err = {0};
    if (timing_parse(input->text, &profile, &err))
        EXPECT(profile < TIMING_PROFILES && strcasecmp(timing_name(profile), input->text) == 0);
    else
        EXPECT(well_refused(&err, FAULT_USAGE) && profile == TIMING_PROFILES);
}
