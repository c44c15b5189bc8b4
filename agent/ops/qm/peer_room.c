#include "ops/qm/peer_room.h"

#include "base/paths.h"
#include "system/drbd/config.h"

json_t *peer_room_from_facts(const json_t *facts)
{
    json_t *room = must(json_object());
    FOR_EACH_MEMBER (json_object_get(facts, "qms"), name, qm)
        if (json_int(qm, "extent_kb") > 0 && !json_flag(qm, "volume_missing"))
            json_object_set_new(room, json_text(qm, "uid"),
                                json_pack("{ss sI sI sI}", "pool", json_text(qm, "pool"), "free_mb",
                                          (json_int_t)json_int(qm, "pool_free_mb"), "extent_kb",
                                          (json_int_t)json_int(qm, "extent_kb"), "size_mb",
                                          (json_int_t)json_int(qm, "size_mb")));
    return room;
}

void peer_room_save(json_t *room)
{
    json_auto_t *last = json_read_file(PEER_ROOM_FILE, NULL);
    if (json_object_size(room) > 0 && !json_equal(room, last))
        json_write_file(PEER_ROOM_FILE, room, 0644, NULL);
}

/* One that is newer than the record counts in full, in whichever volume group it is. */
static int64_t claimed_mb(const json_t *room, const struct room_claim *claim, const json_t *target)
{
    const json_t *known = json_object_get(room, claim->qm->uid);
    int64_t growth_mb = claim->qm->size_mb - json_int(known, "size_mb");
    if (growth_mb <= 0 || (known != NULL && !text_is(json_text(known, "pool"), json_text(target, "pool"))))
        return 0;
    return (growth_mb + drbd_metadata_mb(growth_mb) + (json_int(target, "extent_kb") >> 10)) *
           (1 + claim->doubled);
}

bool peer_room_check(const json_t *room, const struct room_claim *claims, int count, int64_t extent_kb,
                     struct error *err)
{
    const json_t *target = json_object_get(room, claims->qm->uid);
    if (target == NULL)
        return FAIL(err, FAULT_UNAVAILABLE,
                    "no checkup has seen the other appliance's room for %s; try again when that is back",
                    claims->qm->name);
    /* This copy could come out larger than the peer's ever will, and DRBD would never connect them. */
    if (json_int(target, "extent_kb") != extent_kb)
        return FAIL(err, FAULT_UNAVAILABLE,
                    "the appliances' volume groups differ in extent size; try again when both are there");
    int64_t needed_mb = 0;
    for (int i = 0; i < count; i++)
        needed_mb += claimed_mb(room, &claims[i], target);
    return needed_mb <= json_int(target, "free_mb") ||
           FAIL(err, FAULT_REFUSED,
                "the other appliance last had %s free and would need %s; give a smaller size",
                text_bytes((uint64_t)json_int(target, "free_mb") << 20).s,
                text_bytes((uint64_t)needed_mb << 20).s);
}
