#include "core/vitals.h"

/* A wait of more than a day counts as a day, so that it can be multiplied. */
#define WAIT_MAX_MS (24 * 60 * 60 * 1000)

static int number(const json_t *json, const char *key, int most)
{
    int64_t value = json_int(json, key);
    return value < 0 ? 0 : value > most ? most : (int)value;
}

json_t *vitals_to_json(const struct vitals *vitals)
{
    return must(json_pack("{si si si sb sb si sb si si}", "write_ms", vitals->write_ms, "disk_ms",
                          vitals->disk_ms, "root_ms", vitals->root_ms, "volume_busy", vitals->volume_busy,
                          "disk_busy", vitals->disk_busy, "drbd_ms", vitals->drbd_ms, "memory_short",
                          vitals->memory_short, "volume", (int)vitals->volume, "broker",
                          (int)vitals->broker));
}

struct vitals vitals_from_json(const json_t *json)
{
    return (struct vitals){.known = json_is_object(json),
                           .write_ms = number(json, "write_ms", WAIT_MAX_MS),
                           .disk_ms = number(json, "disk_ms", WAIT_MAX_MS),
                           .root_ms = number(json, "root_ms", WAIT_MAX_MS),
                           .volume_busy = json_flag(json, "volume_busy"),
                           .disk_busy = json_flag(json, "disk_busy"),
                           .drbd_ms = number(json, "drbd_ms", WAIT_MAX_MS),
                           .memory_short = json_flag(json, "memory_short"),
                           .volume = (enum volume_fault)number(json, "volume", VOLUME_DAMAGED),
                           .broker = (enum broker_answer)number(json, "broker", BROKER_SILENT)};
}

json_t *vitals_of_peer_to_json(const struct peer_vitals *vitals)
{
    return must(json_pack("{si sb sb sb ss}", "disk_ms", vitals->disk_ms, "disk_stalled",
                          vitals->disk_stalled, "resigned", vitals->resigned, "parked", vitals->parked,
                          "outage", outage_name(vitals->outage)));
}

struct peer_vitals vitals_of_peer_from_json(const json_t *json)
{
    return (struct peer_vitals){.known = json_is_object(json),
                                .disk_ms = number(json, "disk_ms", WAIT_MAX_MS),
                                .disk_stalled = json_flag(json, "disk_stalled"),
                                .resigned = json_flag(json, "resigned"),
                                .parked = json_flag(json, "parked"),
                                .outage = outage_find(json_text(json, "outage"))};
}
