/* Recordings of real DRBD pairs, through the parser and the core. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "system/drbd/events.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define AS_PRIMARY "replication available, Normal, role primary, "
#define AS_SECONDARY "replication available, Normal, role secondary, "
#define CUT "replication unavailable, Remote appliance unavailable, "
#define SYNC "Synchronization in progress, Normal"
#define SOURCE "replication available, " SYNC
#define TARGET "replication available, Inconsistent, " SYNC

/* Both modules must give the same result. */
static const struct expectation {
    const char *name;
    const char *end;
    const char *notices;
} EXPECTED[] = {
    {"create.n1", PRIMARY_IN_SYNC,
     "role secondary, Inconsistent, replication available, role primary, " SYNC},
    {"create.n2", SECONDARY_IN_SYNC, "role secondary, Inconsistent, replication available, " SYNC},
    {"link-loss.n1", PRIMARY_IN_SYNC, AS_PRIMARY CUT SOURCE},
    {"link-loss.n2", SECONDARY_IN_SYNC, AS_SECONDARY CUT TARGET},
    {"move.n1", PRIMARY_IN_SYNC,
     AS_PRIMARY "Inactive, role secondary, Normal, Inactive, Normal, role primary"},
    {"move.n2", SECONDARY_IN_SYNC,
     AS_SECONDARY "Inactive, Normal, role primary, Inactive, role secondary, Normal"},
    {"peer-down-up.n1", PRIMARY_IN_SYNC, AS_PRIMARY CUT SOURCE},
    {"peer-down-up.n2", SECONDARY_IN_SYNC, AS_SECONDARY CUT "role none, role secondary, " TARGET},
    {"split-brain.n1", "Primary/None UpToDate/Outdated StandAlone Off", AS_PRIMARY CUT "Partitioned"},
    {"split-brain.n2", "Secondary/None UpToDate/Outdated StandAlone Off",
     AS_SECONDARY CUT "role primary, Partitioned, role secondary"},
    {"discard.n1", PRIMARY_IN_SYNC, "Partitioned, role primary, " SOURCE},
    {"discard.n2", SECONDARY_IN_SYNC, "Partitioned, role secondary, " TARGET},
    {"frozen.n1", SECONDARY_IN_SYNC, AS_PRIMARY CUT "MQHA1010S, MQHA1011I, role secondary, " TARGET},
    {"frozen.n2", PRIMARY_IN_SYNC, AS_SECONDARY CUT "role primary, " SOURCE},
};

static int64_t time_of(const char *row)
{
    struct tm parts = {0};
    const char *fraction = strptime(row, "%Y-%m-%dT%H:%M:%S", &parts);
    return fraction != NULL ? (int64_t)timegm(&parts) * 1000 + (int64_t)(strtod(fraction, NULL) * 1000) : 0;
}

static void replay(char *text, const struct expectation *expected)
{
    struct qm qm = QM1;
    qm.phase = text_starts(expected->name, "create") ? PHASE_CREATING : PHASE_READY;
    struct marks marks = {.partition.exists = text_starts(expected->name, "discard")};
    struct probe *probe = probe_start(&qm, marks);
    probe->now = time_of(text);
    struct replica replica = {0};
    char *rest;
    for (char *row = strtok_r(text, "\n", &rest); row != NULL; row = strtok_r(NULL, "\n", &rest)) {
        probe_wait(probe, (int)(time_of(row) - probe->now));
        /* What the hook leaves for the daemon. */
        if (strstr(row, " helper:split-brain") != NULL || strstr(row, " helper:before-resync-") != NULL) {
            marks.partition.exists = strstr(row, "split-brain") != NULL;
            probe_step(probe, (struct event){.kind = EVENT_QM, .qm = &qm, .marks = &marks});
        }
        struct drbd_line line = drbd_parse_line(row);
        drbd_apply_line(&line, &replica);
        if (line.kind == DRBD_LINE_COMPLETE)
            probe_step(probe, (struct event){.kind = EVENT_DRBD_KNOWN});
        if (line.kind == DRBD_LINE_OBJECT && CHECK_TEXT(line.resource, "qm"))
            probe_step(probe, (struct event){.kind = EVENT_REPLICA, .replica = &replica});
    }
    CHECK_TEXT(replica_text(&replica).s, expected->end);
    CHECK_TEXT(probe->notices, expected->notices);
}

TEST(every_trace_ends_as_expected_and_tells_its_story)
{
    glob_t files;
    REQUIRE(CHECK(glob(source_path("tests/unit/drbd-traces/*.txt").s, 0, NULL, &files) == 0));
    CHECK_INT(files.gl_pathc, 26);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *file = strrchr(files.gl_pathv[i], '/') + 1;
        check_row("%s", file);
        const struct expectation *expected = NULL;
        for (size_t j = 0; j < COUNT(EXPECTED); j++)
            if (text_is(strchr(file, '-'), text_of("-%s.txt", EXPECTED[j].name).s))
                expected = &EXPECTED[j];
        AUTO_FREE char *text = file_read(files.gl_pathv[i], &problem);
        if (expected != NULL && text != NULL)
            replay(text, expected);
        CHECK(expected != NULL && text != NULL);
    }
    globfree(&files);
}
