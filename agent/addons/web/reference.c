#include "addons/web/reference.h"

#include "addons/web/metric.h"
#include "addons/web/metrics.h"
#include "addons/web/routes.h"
#include "base/paths.h"
#include "state/journal/recent.h"
#include "state/queue_sample.h"

static void write_routes(struct page *page)
{
    page_heading(page, "Routes");
    page_item(
        page, "/",
        "The status page, with the worst trouble first. It loads nothing from elsewhere, and works under any "
        "prefix that ends in `/`. It refreshes each second, and turns grey if that fails or the data is 5 s "
        "old. Times are in the browser's zone.");
    page_item(page, "/metrics", "The metrics below.");
    page_item(
        page, "/health/QM, /health?qm=QM",
        "200 if this node is its primary, its broker runs here, and nothing keeps its clients from being "
        "served. 404 if there is no such queue manager. Otherwise 503 with the reason, also while mqhad does "
        "not answer. It goes by mqhad's check, which takes some seconds to find a stall. A stand-alone one "
        "needs no mqhad, and is known to be full only once its broker has ended. While both nodes serve, "
        "both "
        "answer 200. Write `%%` as `%%25`, and use `?qm=` for a name such as `a/../b`.");
    page_item(
        page, "/status.json",
        "`format` (1), `version`, `host`, `time`, `paired`, `up`, and the `rank`, `level` and `summary` of "
        "the "
        "worst trouble. `troubles` has all, each with those three, `qm` (empty for the pair) and `detail`. "
        "While `up`, there are `nodes` (with `planned`, if suspended or shut down), `heartbeats`, "
        "`replication` and `witness`, as in `mqha group`, `links` and `witness`, and `peer`, `fencing`, "
        "`can_fail_over`, `checked` and `findings`. `qms` is an object by name. Each has `name`, `broker`, "
        "`port`, `replicated`, `clients`, `serving`, `why_not_serving`, `rank`, `level`, `summary` and "
        "`notes` "
        "(`rank`, `level`, `label`, `text`); while `up`, a replicated one also has the HA fields of `mqha "
        "status`.");
    page_item(
        page, "/notices.json",
        "`format`, `problem` (null unless a journal cannot be read), `notices` (the last %d records of this "
        "machine, oldest first, each with its `journal`), `older` (whether there were more) and `takeovers` "
        "(this node's last 20 of each queue manager, with `time`, `qm` and `text`).",
        RECENT_MAX);
    page_heading(page, "What comes first");
    page_text(
        page,
        "The page, `mqha status` and doctor order troubles by `rank`. Within one, a node, a disk or a link "
        "comes before the queue managers that it affects. Each rank has a `level`.");
    page_item(page, "outage", "`error`, red. Clients are not served.");
    page_item(page, "no-mqhad", "`error`, red. mqhad does not answer, which may hide an outage.");
    page_item(page, "copy-lost",
              "`warning`, amber. A node is offline, replication is down, a disk hangs, or the copies are "
              "Partitioned or synchronizing.");
    page_item(page, "spare-lost",
              "`warning`, amber. The witness or a heartbeat link is down, an action has failed, a volume is "
              "nearly full, doctor has an error, or the other node's mqhad is stopped.");
    page_item(page, "unknown", "`unknown`, grey. mqhad has just started.");
    page_item(page, "planned",
              "`ok`, blue. A suspension, a shutdown, maintenance or an ended queue manager.");
    page_item(page, "none", "`ok`, green. Doctor may have warnings.");
}

static void write_web(struct page *page, const void *context)
{
    (void)context;
    page_heading(page, "Description");
    page_text(
        page,
        "mqha-web is a read-only HTTP service that shows what this node knows: names, addresses, states and "
        "notices, but no message and no secret. It has no passwords and no TLS; for either, put a reverse "
        "proxy in front. It listens on loopback, port %d, unless `[web]` in mqha.conf(5) says otherwise.\n"
        "A hostile web page can make a browser call it under that page's own name. So on loopback, and on "
        "every address once `hosts` is set, `Host` must be an IP address, `localhost` or one of `hosts`. Any "
        "other gets 421.\n"
        "A wrong setting ends it with exit code 2. An address that is not there yet gives 5, and systemd "
        "tries "
        "again each second. Its unit has a dynamic user with no capabilities, which must be able to read "
        "`mqha.conf` and to see the brokers in `/proc`: under `hidepid`, give it the exempt group with "
        "`SupplementaryGroups=`.",
        PORT_WEB);
    write_routes(page);
    page_heading(page, "Metrics");
    page_text(
        page,
        "What is unknown has no sample. While mqhad is down or hangs, `mqha_up` is 0 and all that comes from "
        "mqhad is left out. A stand-alone queue manager has no metrics of HA.\n"
        "The node that serves has its %d deepest queues. Each broker is asked every 15 s, or less often "
        "where "
        "that would take over a fifth of the time, and its list is left out after %d minutes.\n"
        "Each router writes its own to `" METRICS_DIR
        "/NAME.prom` every second. Up to %d such files of %d KiB "
        "are included, unless they are over %d s old or have a malformed line.",
        QUEUE_SAMPLE_MAX, QUEUE_SAMPLE_AGE_MAX_MS / 60000, METRICS_FILE_MAX, METRICS_FILE_BYTES >> 10,
        METRICS_FILE_AGE_S);
    metric_describe(page);
    page_heading(page, "Limits");
    page_text(
        page,
        "It takes GET, HEAD and OPTIONS (otherwise 405), one request to a connection, with no body (413) and "
        "up to %d KiB (431, or 414 for a long line). The request must arrive within %d s of connecting, and "
        "the reply be read within %d s. Beyond %d connections the address with the most loses its oldest, so "
        "a crowd cannot lock out a health check.\n"
        "mqhad is asked at most once in %d ms, and never without a request. It has 2 s, during which other "
        "requests wait too; after that it counts as down until it answers.",
        HTTP_HEAD_MAX >> 10, HTTP_REQUEST_MS / 1000, HTTP_CONNECTION_MS / 1000, HTTP_CONNECTION_MAX,
        ROUTES_FRESH_MS);
}

int reference_of_web(const char *file)
{
    static const struct page_source pages[] = {
        {"web.md", "Routes and metrics", write_web},
        {"mqha-web.8", "status page, metrics and health routes of an mqha node", write_web}};
    return page_print(pages, COUNT(pages), file, NULL);
}
