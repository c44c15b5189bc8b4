/* This node's definitions and marks, and what it knows of DNS names. */
#include <poll.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "ha/service/version_guard.h"
#include "ops/dns/status.h"
#include "programs/mqhad/daemon.h"
#include "state/definitions.h"
#include "state/marks.h"

static bool defined(const struct definitions *all, const struct qm *qm)
{
    for (int i = 0; i < all->count; i++)
        if (all->qms[i].replicated && text_is(all->qms[i].uid, qm->uid))
            return true;
    return false;
}

static void tell(struct daemon *daemon, const struct qm *qm)
{
    /* The writer is asked before the file is read, so a value that it stores in between is not missed. */
    int64_t last_in_sync;
    bool pending = writer_pending_mark(daemon->writer, qm, MARK_LAST_IN_SYNC, &last_in_sync);
    struct marks marks = marks_load(qm);
    if (pending)
        marks.last_in_sync = last_in_sync;
    json_auto_t *naming = dns_status_load(qm);
    const char *problem = naming != NULL ? json_text(naming, "problem") : NULL;
    if (qm->replicated)
        daemon_step(daemon, (struct event){.kind = EVENT_QM,
                                           .id = qm->id,
                                           .qm = qm,
                                           .marks = &marks,
                                           .dns_problem = problem,
                                           .older_broker = version_guard_warning(qm).s});
}

static void load_store(struct daemon *daemon)
{
    struct definitions all;
    definitions_load(&all);
    for (int i = daemon->core.qm_count - 1; i >= 0; i--) {
        struct qm known = daemon->core.qms[i].def;
        if (!defined(&all, &known))
            daemon_step(daemon, (struct event){.kind = EVENT_QM_GONE, .id = known.id});
    }
    for (int i = 0; i < all.count; i++)
        tell(daemon, &all.qms[i]);
    source_witness_tell_records(daemon);
}

static int32_t on_store(int32_t fd, int32_t revents, void *context)
{
    (void)revents;
    struct daemon *daemon = context;
    alignas(struct inotify_event) char buffer[4096];
    bool all_changed = false;
    bool changed[QM_MAX] = {false};
    for (ssize_t got; (got = read(fd, buffer, sizeof buffer)) > 0;) {
        for (const char *next = buffer; next < buffer + got;) {
            const struct inotify_event *event = (const struct inotify_event *)next;
            all_changed = all_changed || event->len == 0 || text_ends(event->name, ".json");
            for (int i = 0; !all_changed && i < daemon->core.qm_count; i++)
                changed[i] =
                    changed[i] || text_starts(event->name, text_of("%s.", daemon->core.qms[i].def.id).s);
            next += sizeof *event + event->len;
        }
    }
    struct qm qm;
    for (int i = 0; !all_changed && i < daemon->core.qm_count; i++)
        if (changed[i] && definition_load(daemon->core.qms[i].def.id, &qm, NULL) &&
            text_is(qm.uid, daemon->core.qms[i].def.uid))
            tell(daemon, &qm);
    if (all_changed)
        load_store(daemon);
    return 0;
}

void source_store_drain(struct daemon *daemon)
{
    on_store(daemon->inotify, POLLIN, daemon);
}

bool source_store_open(struct daemon *daemon, struct error *err)
{
    daemon->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (!file_make_directories(QM_DIR, err))
        return false;
    if (daemon->inotify < 0 || inotify_add_watch(daemon->inotify, QM_DIR, IN_MOVED_TO | IN_DELETE) < 0 ||
        inotify_add_watch(daemon->inotify, RUN_DIR, IN_MOVED_TO | IN_DELETE) < 0)
        return FAIL_ERRNO(err, "cannot watch " QM_DIR);
    qb_loop_poll_add(daemon->loop, QB_LOOP_MED, daemon->inotify, POLLIN, daemon, on_store);
    load_store(daemon);
    return true;
}
