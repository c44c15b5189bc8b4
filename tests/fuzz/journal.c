#include "state/journal/journal.h"
#include "tests/fuzz/property.h"

/* Small, so that some inputs make it rotate. */
#define FILE_BYTES 512

static int64_t last_number(const json_t *records)
{
    return json_int(json_array_get(records, json_array_size(records) - 1), "seq");
}

/* What precedes a form feed is the older file. */
void property_journal(const struct input *input)
{
    const char *feed = memchr(input->text, '\f', input->size);
    size_t older = feed != NULL ? (size_t)(feed - input->text) : 0;
    size_t newer = older + (feed != NULL);
    scratch_file(input, "notices.1.jsonl", input->text, older);
    scratch_file(input, "notices.jsonl", input->text + newer, input->size - newer);

    struct error err = {0};
    json_auto_t *before = journal_read(input->scratch, 0, &err);
    for (size_t i = 1; i < json_array_size(before); i++)
        EXPECT(json_int(json_array_get(before, i), "seq") > json_int(json_array_get(before, i - 1), "seq"));
    struct journal *journal = journal_open(input->scratch, FILE_BYTES, NULL);
    if (journal == NULL) {
        EXPECT(before == NULL && strstr(err.text, "format") != NULL);
        return;
    }

    /* Whatever the damage, the next notice gets a new number, can be read and is remembered. */
    struct notice notice = notice_make(STATUS_NORMAL, (struct notice_fields){.qm = "QM1"});
    int64_t number = journal_add(journal, &notice, 1769851800250);
    bool stored = journal_flush(journal, NULL);
    journal_close(journal);
    EXPECT(before != NULL && stored && number > last_number(before));
    json_auto_t *after = journal_read(input->scratch, number - 1, NULL);
    EXPECT(json_array_size(after) == 1 && last_number(after) == number);
    EXPECT(text_is(json_text(json_array_get(after, 0), "text"), notice.text));

    journal = journal_open(input->scratch, FILE_BYTES, NULL);
    EXPECT(journal != NULL);
    int64_t remembered = json_int(json_object_get(journal_latest(journal), notice.subject), "seq");
    int64_t next = journal_add(journal, &notice, 1769851800250);
    journal_close(journal);
    EXPECT(remembered == number && next - 1 == number);
}
