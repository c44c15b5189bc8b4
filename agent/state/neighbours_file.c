#include "state/neighbours_file.h"

#include "base/paths.h"

void neighbours_add(struct neighbours *list, const struct endpoint *neighbour)
{
    for (const struct endpoint *each = list->each; each < list->each + list->count; each++)
        if (text_is(each->address, neighbour->address) && text_is(each->interface, neighbour->interface))
            return;
    if (list->count < NEIGHBOURS_MAX)
        list->each[list->count++] = *neighbour;
}

json_t *neighbours_to_json(const struct neighbours *known)
{
    json_t *each = must(json_array());
    json_t *peer = must(json_array());
    for (int i = 0; i < known->count; i++)
        json_array_append_new(each, json_pack("{ss ss}", "address", known->each[i].address, "interface",
                                              known->each[i].interface));
    for (int i = 0; i < known->peer_count; i++)
        json_array_append_new(peer, json_string(known->peer[i]));
    return must(json_pack("{so so}", "neighbours", each, "peer", peer));
}

struct neighbours neighbours_from_json(const json_t *json)
{
    struct neighbours known = {0};
    struct in6_addr ip;
    FOR_EACH_ITEM (json_object_get(json, "neighbours"), i, item) {
        struct endpoint neighbour = {0};
        if (!ip_parse(json_text(item, "address"), &ip))
            continue;
        TEXT_COPY(neighbour.address, ip_text(&ip).s);
        TEXT_COPY(neighbour.interface, text_printable(json_text(item, "interface")).s);
        if (name_is_plain(neighbour.interface))
            neighbours_add(&known, &neighbour);
    }
    FOR_EACH_ITEM (json_object_get(json, "peer"), i, item)
        if (known.peer_count < NEIGHBOURS_PEER_MAX && json_is_string(item) &&
            address_check(json_string_value(item), NULL)) {
            TEXT_COPY(known.peer[known.peer_count], json_string_value(item));
            known.peer_count++;
        }
    return known;
}

bool neighbours_load(struct neighbours *known, struct error *err)
{
    struct error why;
    json_auto_t *json = json_read_file(NEIGHBOURS_FILE, &why);
    *known = neighbours_from_json(json);
    return json != NULL || why.kind == FAULT_NOT_FOUND || FAIL(err, why.kind, "%s", why.text);
}

bool neighbours_save(const struct neighbours *known, struct error *err)
{
    json_auto_t *json = neighbours_to_json(known);
    return json_write_file(NEIGHBOURS_FILE, json, 0644, err);
}
