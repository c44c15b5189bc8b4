/* The witness and its records, from mqha-worker witness. */
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/witness/records.h"
#include "programs/mqhad/daemon.h"

void source_witness_tell_records(struct daemon *daemon)
{
    const json_t *records = json_object_get(daemon->witness_news, "records");
    for (int i = 0; records != NULL && i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        struct witness_record record = records_find(records, qm->def.uid);
        if (!qm->record_known || record.epoch != qm->record.epoch)
            daemon_step(daemon, (struct event){.kind = EVENT_RECORD, .id = qm->def.id, .record = &record});
    }
}

/* Takes over `news`, which is NULL while there is none. */
static void tell(struct daemon *daemon, json_t *news)
{
    json_decref(daemon->witness_news);
    daemon->witness_news = news;
    source_witness_tell_records(daemon);
    struct witness_facts facts = {.configured = witness_exists()};
    TEXT_COPY(facts.name, json_text(news, "name"));
    facts.hears_peer = json_object_get(news, "records") != NULL && json_object_get(news, "problem") == NULL;
    if (news != NULL && facts.configured)
        facts.presence = json_object_get(news, "records") != NULL ? PRESENCE_UP : PRESENCE_DOWN;
    daemon_step(daemon, (struct event){.kind = EVENT_WITNESS, .witness = &facts});
}

static bool take_line(void *context, char *line)
{
    tell(context, json_loads(line, 0, NULL));
    return true;
}

static int32_t on_witness(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    if (!child_pipe_read(&daemon->witness) || !child_pipe_lines(&daemon->witness, take_line, daemon)) {
        child_pipe_stop(&daemon->witness, daemon->loop);
        tell(daemon, NULL);
    }
    return 0;
}

void source_witness_tick(struct daemon *daemon)
{
    bool configured = witness_exists();
    if (!daemon->core.witness_known || configured != daemon->core.witness.configured) {
        child_pipe_stop(&daemon->witness, daemon->loop);
        tell(daemon, NULL);
    }
    if (child_pipe_due(&daemon->witness) && configured)
        child_pipe_start(&daemon->witness, daemon->loop, ARGV(WORKER_PROGRAM, "witness"), on_witness, daemon);
}
