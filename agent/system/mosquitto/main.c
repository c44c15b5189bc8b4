/* mqha-mosquitto, which the profile runs before each start of Mosquitto, and to list its sessions. */
#include <stdio.h>

#include "base/json.h"
#include "system/mosquitto/config.h"
#include "system/mosquitto/persist.h"
#include "system/mosquitto/save.h"

static bool list_sessions(const char *path, struct error *err)
{
    AUTO_UNMAP struct slice save = {0};
    if (!slice_map(path, &save, err))
        return false;
    if (save.size > 0 && !save_well_formed(save))
        return FAIL(err, FAULT_FAILED, "%s is damaged, or of another version", path);
    json_auto_t *depths = must(json_object());
    struct chunk chunk;
    for (struct slice rest = save_chunks(save); save_next(&rest, &chunk);) {
        if (chunk.kind != CHUNK_SESSION && chunk.kind != CHUNK_QUEUED)
            continue;
        struct text client = text_of("%.*s", (int)chunk.client.size, chunk.client.at);
        text_blank_controls(client.s);
        json_put_int(depths, client.s,
                     json_int(depths, client.s) + (chunk.kind == CHUNK_QUEUED && !chunk.incoming));
    }
    FOR_EACH_MEMBER (depths, client, depth)
        printf("session %s\ndepth %lld\n", client, (long long)json_integer_value(depth));
    return true;
}

int main(int argc, char **argv)
{
    struct error err;
    struct text save;
    bool listing = argc == 3 && text_is(argv[1], "--sessions");
    if (argc != 4 && !listing) {
        fputs("usage: mqha-mosquitto CONFIGURATION OUTPUT PLUGIN | --sessions SAVE\n"
              "The Mosquitto profile runs this; it is not meant to be run by hand.\n",
              stderr);
        return FAULT_USAGE;
    }
    if (listing ? list_sessions(argv[2], &err)
                : mosquitto_config_write(argv[1], argv[2], argv[3], &save, &err) &&
                      (save.s[0] == '\0' || persist_recover(save.s, text_of("%s.db", argv[2]).s, &err)))
        return 0;
    fprintf(stderr, "mqha-mosquitto: %s\n", err.text);
    return (int)err.kind;
}
