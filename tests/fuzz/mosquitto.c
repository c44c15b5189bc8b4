#include <stdlib.h>

#include "base/file.h"
#include "system/mosquitto/config.h"
#include "system/mosquitto/redo.h"
#include "system/mosquitto/replay.h"
#include "system/mosquitto/save.h"
#include "tests/fuzz/property.h"

static size_t count_records(struct slice log)
{
    struct redo record;
    size_t count = 0;
    for (enum redo_found found; (found = redo_next(&log, &record)) == REDO_RECORD || found == REDO_DAMAGED;)
        count += found == REDO_RECORD;
    return count;
}

static size_t count_chunks(struct slice save, enum chunk_kind kind)
{
    struct chunk chunk;
    size_t count = 0;
    for (struct slice rest = save_chunks(save); save_next(&rest, &chunk);)
        count += chunk.kind == kind;
    return count;
}

static char *replayed(struct slice save, struct slice log, size_t *size)
{
    char *data = NULL;
    FILE *out = must(open_memstream(&data, size));
    replay_write(&(struct replay_input){.save = save, .log = log}, out);
    fclose(out);
    return data;
}

/* No fuzzer gets past a checksum, so each line becomes a record: KIND QOS, client, topic and payload. */
static char *log_of(const char *text, size_t *size, size_t *count)
{
    char *data = NULL;
    AUTO_FREE char *lines = must(strdup(text));
    FILE *out = must(open_memstream(&data, size));
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) != NULL && strlen(line) >= 2; ++*count) {
        struct redo record = {.kind = REDO_PUBLISH, .qos = (uint8_t)line[1] % 3, .retain = line[0] == 'R'};
        if (line[0] == 'S' || line[0] == 'U')
            record.kind = line[0] == 'S' ? REDO_SUBSCRIBE : REDO_UNSUBSCRIBE;
        strsep(&line, " ");
        record.client = slice_of(strsep(&line, " "));
        record.topic = slice_of(strsep(&line, " "));
        record.payload = slice_of(line);
        size_t one = 0;
        AUTO_FREE char *bytes = redo_encode(&record, &one);
        slice_put(out, (struct slice){bytes, one});
    }
    fclose(out);
    return data;
}

void property_redo(const struct input *input)
{
    struct slice raw = {input->text, input->size};
    EXPECT(count_records(raw) <= raw.size / 16);

    size_t size = 0;
    size_t count = 0;
    AUTO_FREE char *log = log_of(input->text, &size, &count);
    EXPECT(count_records((struct slice){log, size}) == count);
    size_t once_size = 0;
    AUTO_FREE char *once = replayed(slice_of(""), (struct slice){log, size}, &once_size);
    struct slice save = {once, once_size};
    EXPECT(save_well_formed(save) && count_chunks(save, CHUNK_MESSAGE) <= count);

    size_t again_size = 0;
    AUTO_FREE char *again = replayed(save, raw, &again_size);
    for (enum chunk_kind kind = CHUNK_COUNTER; kind <= CHUNK_SESSION; kind++)
        EXPECT(count_records(raw) > 0 ||
               count_chunks((struct slice){again, again_size}, kind) >= count_chunks(save, kind));

    /* Damage to either file is survived, and in the log it is noticed. */
    uint64_t random = text_hash(input->text);
    once[random_below(&random, once_size)] ^= (char)(1 + random_below(&random, 255));
    AUTO_FREE char *hurt = replayed(save, (struct slice){log, size}, &again_size);
    EXPECT(save_well_formed((struct slice){hurt, again_size}));
    if (size > 0) {
        log[random_below(&random, size)] ^= (char)(1 + random_below(&random, 255));
        EXPECT(count_records((struct slice){log, size}) < count);
    }
}

/* The plugin must never allow everything beside something that has a say. */
void property_mosquitto(const struct input *input)
{
    if (strstr(input->text, "include_dir") != NULL || strstr(input->text, "plugin_opt_access") != NULL)
        return;
    struct text from = scratch_file(input, "mosquitto.conf", input->text, input->size);
    struct text to = text_of("%s/run", input->scratch);
    struct text save;
    struct error err;
    if (!mosquitto_config_write(from.s, to.s, "/p.so", &save, &err)) {
        EXPECT(err.kind == FAULT_USAGE);
        return;
    }
    AUTO_FREE char *text = must(file_read(to.s, NULL));
    if (save.s[0] == '\0') {
        EXPECT(text_is(text, input->text));
        return;
    }
    EXPECT(text_ends(text, "\npersistence_file mqha.draft\n") && strstr(text, "\nmemory_limit ") == NULL);
    if (strstr(text, "per_listener_settings") == NULL) {
        bool guarded = strstr(input->text, "\nacl_file ") != NULL || strstr(input->text, "\nplugin ") != NULL;
        EXPECT(strstr(text, "\nplugin /p.so\n") != NULL);
        EXPECT(!guarded || strstr(text, "\nplugin_opt_access open\n") == NULL);
    }
}
