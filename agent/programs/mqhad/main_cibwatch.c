/* mqha-cibwatch: writes the facts in the CIB to standard output whenever they change. libcib needs a GLib
 * loop and can block for minutes, so it has this process to itself. It ends when Pacemaker goes away. */
#include <crm/cib.h>
#include <crm/common/xml.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "programs/mqhad/cib_frame.h"
#include "system/pacemaker/cib_read.h"

/* Pacemaker 2.1 sends a query to the elected node unless this option is given; 3.0 no longer has it. */
#define QUERY_LOCALLY (1 << 8)

/* A query takes Pacemaker's time just when it is busy, so the rest after one grows with what it took. */
#define GATHER_MS 20
#define REST_FACTOR 8
#define REST_MAX_MS_PER_QM 80

#define SIGN_ON_PAUSE_MS 250

/* libcib's callbacks take no context. */
static struct {
    cib_t *cib;
    int self;
    bool due;
    bool sent;
    int64_t rests_until;
    struct cib_facts facts;
    struct cib_facts last;
} watcher;

static gboolean refresh(gpointer unused)
{
    (void)unused;
    watcher.due = false;
    xmlNode *xml = NULL;
    int64_t began = clock_now();
    if (watcher.cib->cmds->query(watcher.cib, NULL, &xml, cib_sync_call | QUERY_LOCALLY) != 0 || xml == NULL)
        exit(1);
    cib_read(xml, watcher.self, &watcher.facts);
    free_xml(xml); /* libxml2 alone would leave what Pacemaker has attached to each node */
    int64_t rest_ms = REST_FACTOR * (clock_now() - began);
    watcher.rests_until =
        clock_now() + MIN(rest_ms, (int64_t)REST_MAX_MS_PER_QM * (watcher.facts.qm_count - 1));

    struct cib_frame frame = {CIB_FRAME_BUILD, CIB_FACTS_SIZE(watcher.facts.qm_count)};
    if (watcher.sent && memcmp((const char *)&watcher.facts, (const char *)&watcher.last, frame.size) == 0)
        return G_SOURCE_REMOVE;
    memcpy(&watcher.last, &watcher.facts, frame.size);
    watcher.sent = true;
    if (!file_write_all(STDOUT_FILENO, &frame, sizeof frame) ||
        !file_write_all(STDOUT_FILENO, &watcher.facts, frame.size))
        exit(1);
    return G_SOURCE_REMOVE;
}

static void on_change(const char *event, xmlNode *message)
{
    (void)event;
    (void)message;
    if (!watcher.due)
        g_timeout_add(MAX(clock_left(watcher.rests_until), GATHER_MS), refresh, NULL);
    watcher.due = true;
}

static void on_disconnect(gpointer unused)
{
    (void)unused;
    exit(0);
}

int main(int argc, char **argv)
{
    int64_t self;
    if (argc != 2 || !text_to_int(argv[1], 1, 2, &self))
        return FAULT_USAGE;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* see KillMode in mqhad.service */
    watcher.self = (int)self;
    watcher.cib = must(cib_new());
    while (watcher.cib->cmds->signon(watcher.cib, "mqhad", cib_command) != 0)
        clock_sleep(SIGN_ON_PAUSE_MS);
    if (watcher.cib->cmds->set_connection_dnotify(watcher.cib, on_disconnect) != 0 ||
        watcher.cib->cmds->add_notify_callback(watcher.cib, "cib_diff_notify", on_change) != 0)
        return 1;
    refresh(NULL);
    g_main_loop_run(g_main_loop_new(NULL, FALSE));
    return 0;
}
