/* The root OID, and the cursor of the traps and of the notice script. */
#include "addons/snmp/values.h"
#include "base/file.h"
#include "state/journal/follow.h"
#include "tests/fuzz/property.h"

void property_oid(const struct input *input)
{
    struct object_id root, again;
    struct error err = {0};
    if (!oid_parse_root(input->text, &root, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE));
        return;
    }
    EXPECT(root.length > ENTERPRISES_LENGTH && root.length <= ROOT_LENGTH_MAX);
    EXPECT(oid_parse_root(oid_text(&root).s, &again, NULL) && oid_compare(&root, &again) == 0);
}

/* Whatever the cursor says, the follower comes to an end, makes a trap of each record, and stays at the end.
 */
void property_cursor(const struct input *input)
{
    static const char journal[] = "{\"seq\":1,\"time\":\"a\"}\n{\"seq\":2,\"time\":\"b\"}\n";
    struct object_id root;
    EXPECT(oid_parse_root("", &root, NULL));
    EXPECT(file_make_directories(text_of("%s/cursors", input->scratch).s, NULL) &&
           file_make_directories(text_of("%s/journal", input->scratch).s, NULL));
    scratch_file(input, "journal/notices.jsonl", journal, strlen(journal));
    scratch_file(input, "cursors/c.json", input->text, input->size);

    struct error err = {0};
    struct follow *follow = follow_open(input->scratch, "c", &err);
    if (follow == NULL) {
        EXPECT(strstr(err.text, "format") != NULL);
        return;
    }
    size_t given = 0;
    for (const json_t *record; given < INPUT_MAX && (record = follow_next(follow)) != NULL; given++) {
        struct values fields = values_of_notice(&root, record);
        values_free(&fields);
        follow_done(follow);
    }
    follow_close(follow);
    follow = follow_open(input->scratch, "c", NULL);
    EXPECT(follow != NULL);
    bool ended = follow_next(follow) == NULL;
    follow_close(follow);
    EXPECT(given < INPUT_MAX && ended);
}
