#include "system/drbd/events.h"
#include "system/drbd/metadata.h"
#include "tests/fuzz/property.h"

static bool same_replica(const struct replica *a, const struct replica *b)
{
    return a->role == b->role && a->peer_role == b->peer_role && a->disk == b->disk &&
           a->peer_disk == b->peer_disk && a->connection == b->connection &&
           a->replication == b->replication && a->frozen == b->frozen && a->size_kb == b->size_kb &&
           a->out_of_sync_kb == b->out_of_sync_kb;
}

static void check_line(const char *text, struct replica *replica)
{
    AUTO_FREE char *copy = must(strdup(text));
    struct drbd_line line = drbd_parse_line(copy);
    EXPECT(line.field_count >= 0 && line.field_count <= DRBD_LINE_FIELDS);
    const struct replica before = *replica;
    drbd_apply_line(&line, replica);
    if (line.kind != DRBD_LINE_OBJECT) {
        EXPECT(same_replica(&before, replica));
        return;
    }
    EXPECT(line.resource != NULL);

    /* The states that permit a promotion never come from nowhere, nor from a line about the peer. */
    EXPECT(replica->role != ROLE_PRIMARY || before.role == ROLE_PRIMARY ||
           (text_is(line.object, "resource") && strstr(text, "role:Primary") != NULL));
    EXPECT(replica->disk != DISK_UP_TO_DATE || before.disk == DISK_UP_TO_DATE ||
           (text_is(line.object, "device") && strstr(text, "disk:UpToDate") != NULL));
    EXPECT(replica->peer_disk != DISK_OUTDATED || before.peer_disk == DISK_OUTDATED ||
           strstr(text, "peer-disk:Outdated") != NULL);

    struct replica again = *replica;
    drbd_apply_line(&line, &again);
    EXPECT(same_replica(&again, replica));

    /* Written out again, with a timestamp and other blanks, it means the same. */
    char written[INPUT_MAX + 64];
    if (!TEXT_FORMAT(written, "2026-01-31T09:30:00\t%s  %s", line.verb, line.object))
        return;
    for (int i = 0; i < line.field_count; i++)
        if (!TEXT_APPEND(written, "\t%s:%s", line.fields[i].key, line.fields[i].value))
            return;
    struct drbd_line reread = drbd_parse_line(written);
    again = before;
    drbd_apply_line(&reread, &again);
    EXPECT(text_is(reread.resource, line.resource) && same_replica(&again, replica));
}

void property_events(const struct input *input)
{
    AUTO_FREE char *copy = must(strdup(input->text));
    struct replica replica = {0};
    for (char *rest = copy; rest != NULL;)
        check_line(strsep(&rest, "\n"), &replica);
}

/* Being the source of a resync clears the mark "behind", so that never comes from another minor's line. */
void property_proc(const struct input *input)
{
    static const char *const sources[] = {"StartingSyncS", "WFBitMapS", "SyncSource", "PausedSyncS"};
    for (int minor = 100; minor <= 102; minor++) {
        struct replica replica = {0};
        struct replica steady = {0};
        bool is_steady = drbd_parse_steady(input->text, minor, &steady);
        EXPECT(is_steady || same_replica(&steady, &replica));
        EXPECT(!is_steady ||
               (drbd_parse_proc(input->text, minor, &replica) && replica.disk == steady.disk &&
                replica.peer_role == steady.peer_role && replica.peer_disk == steady.peer_disk &&
                replica.replication == steady.replication));
        if (!drbd_parse_proc(input->text, minor, &replica)) {
            EXPECT(same_replica(&replica, &(struct replica){0}));
            continue;
        }
        const char *line = strstr(input->text, text_of("\n%d: cs:", minor).s);
        EXPECT(line != NULL && replica.replication != REPLICATION_OTHER);
        const char *word = line + strlen("\n100: cs:");
        word += strspn(word, " \t\n\v\f\r");
        bool named = false;
        for (size_t i = 0; i < COUNT(sources); i++)
            named = named || text_starts(word, sources[i]);
        EXPECT(replica.replication != REPLICATION_SOURCE || named);
    }
}

void property_lkbd(const struct input *input)
{
    struct metadata_record record, again;
    if (!metadata_record_parse(input->text, &record))
        return;
    EXPECT(record.volume_bytes > 0 && strstr(input->text, record.volume.s) != NULL);
    EXPECT(metadata_record_parse(metadata_record_text(&record).s, &again));
    EXPECT(again.volume_bytes == record.volume_bytes && again.id == record.id &&
           text_is(again.volume.s, record.volume.s));
}
