#include "addons/router/resource.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "addons/router/ipvs.h"
#include "addons/router/return_path.h"
#include "addons/router/rules_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/service/addresses.h"
#include "state/paths.h"
#include "system/broker/process.h"
#include "system/net/interfaces.h"
#include "system/net/presence.h"

#define ROUTER_DIR RUN_DIR "/routers"

#define START_DEADLINE_MS 60000
#define STOP_DEADLINE_MS 10000
#define SILENT_MAX_MS 20000 /* it writes its status every second */
#define POLL_MS 10

static struct text runtime(const char *name, const char *suffix)
{
    return text_of(ROUTER_DIR "/%s.%s", name, suffix);
}

struct router_files router_files(const char *name, const char *directory)
{
    if (directory != NULL)
        return (struct router_files){
            text_of("%s/%s.lock", directory, name), text_of("%s/%s.json", directory, name),
            text_of("%s/%s.prom", directory, name), text_of("%s/%s", directory, name)};
    return (struct router_files){runtime(name, "lock"), runtime(name, "json"),
                                 text_of(METRICS_DIR "/%s.prom", name), text_of(JOURNALS_DIR "/%s", name)};
}

static char *lines_of(const struct router_definition *router)
{
    char *text = must(strdup(router->rules != NULL ? router->rules : ""));
    for (char *separator = text; (separator = strchr(separator, '|')) != NULL;)
        *separator = '\n';
    return text;
}

static void mark_listed(struct routing *rules, const char *list, bool drained)
{
    AUTO_FREE char *copy = must(strdup(list != NULL ? list : ""));
    char *rest;
    for (char *name = strtok_r(copy, " ", &rest); name != NULL; name = strtok_r(NULL, " ", &rest)) {
        int found = routing_find_qmgr(rules, name);
        if (found >= 0)
            *(drained ? &rules->qmgrs[found].drained : &rules->qmgrs[found].suspended) = true;
    }
}

struct routing *router_rules(const struct router_definition *router, struct error *err)
{
    AUTO_FREE char *text = lines_of(router);
    struct text title = text_of("the rules of router %s", router->name);
    struct routing *rules = rules_file_parse_stored(title.s, text, err);
    if (rules == NULL || !rules_file_check_runnable(title.s, rules, err)) {
        routing_free(&rules);
        return NULL;
    }
    mark_listed(rules, router->suspended, false);
    mark_listed(rules, router->drained, true);
    return rules;
}

static bool write_rules(const struct router_definition *router, struct error *err)
{
    AUTO_ROUTING struct routing *rules = router_rules(router, NULL);
    AUTO_FREE char *text = rules != NULL ? rules_file_text(rules) : lines_of(router);
    return file_write(runtime(router->name, "conf").s, text, 0644, err);
}

/* Addresses are recorded under a queue manager's id. No real id has this form. */
static struct qm holder_of(const char *name)
{
    struct qm holder = {0};
    TEXT_FORMAT(holder.id, "router--%s", name);
    return holder;
}

/* The record comes first, so that whatever the router does can be undone from it. */
static void become_router(const struct router_definition *router, const struct routing *rules)
{
    struct process self = process_identify(getpid());
    json_auto_t *record =
        must(json_pack("{si sI ss ss sb}", "pid", (int)self.pid, "started", (json_int_t)self.started,
                       "listen", place_text(&rules->listen).s, "interface", router->interface, "kernel",
                       rules->mode == MODE_CONNECTIONS));
    int output = open(runtime(router->name, "output").s, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (dup2(output, STDERR_FILENO) >= 0 &&
        json_write_file(runtime(router->name, "held").s, record, 0644, NULL))
        execl(ROUTER_PROGRAM, "mqha-router", router->name, runtime(router->name, "conf").s, "--interface",
              router->interface, (char *)NULL);
    _exit(1);
}

static bool launch(const struct router_definition *router, const struct routing *rules, struct error *err)
{
    pid_t child = spawn_detach(-1);
    if (child == 0)
        become_router(router, rules);
    if (child < 0)
        return FAIL_ERRNO(err, "cannot start router %s", router->name);
    struct process process = process_identify(child);
    int64_t deadline = clock_now() + START_DEADLINE_MS;
    while (!file_exists(router_files(router->name, NULL).status.s)) {
        if (!process_alive(process)) {
            AUTO_FREE char *output = file_read(runtime(router->name, "output").s, NULL);
            return FAIL(err, FAULT_FAILED, "%s",
                        output != NULL && output[0] != '\0' ? text_trim(output)
                                                            : "cannot run " ROUTER_PROGRAM);
        }
        if (!clock_retry(deadline, POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "router %s did not become ready", router->name);
    }
    return true;
}

static bool check_carrier(const char *interface, struct error *err)
{
    int64_t deadline = clock_now() + CARRIER_LOST_MS;
    while (!interface_has_carrier(interface))
        if (!clock_retry(deadline, 100))
            return FAIL(err, FAULT_UNAVAILABLE, "interface %s has no link", interface);
    return true;
}

static bool start_new(const struct router_definition *router, struct error *err)
{
    AUTO_ROUTING struct routing *rules = router_rules(router, err);
    if (rules == NULL || !router_stop(router->name, err) || !check_carrier(router->interface, err))
        return false;
    struct endpoint endpoint;
    struct qm holder = holder_of(router->name);
    TEXT_COPY(endpoint.interface, router->interface);
    TEXT_COPY(endpoint.address, ip_text(&rules->listen.ip).s);
    if (interface_has_address(NULL, endpoint.address))
        return FAIL(err, FAULT_REFUSED, "this appliance already uses %s for something else",
                    endpoint.address);
    if (presence_taken(&endpoint))
        return FAIL(err, FAULT_REFUSED, "another machine answers for %s", endpoint.address);
    return write_rules(router, err) && launch(router, rules, err) &&
           addresses_set(&holder, &endpoint, 1, err);
}

bool router_start(const struct router_definition *router, struct error *err)
{
    struct text failure = runtime(router->name, "failure");
    if (router_check(router->name, err) ? router_reload(router, err) : start_new(router, err))
        return file_remove(failure.s, err);
    file_write(failure.s, text_of("%s", err->text).s, 0644, NULL);
    return false;
}

bool router_reload(const struct router_definition *router, struct error *err)
{
    if (!write_rules(router, err))
        return false;
    process_signal(process_load(runtime(router->name, "held").s), SIGHUP);
    return true;
}

static json_t *fresh_status(const char *name)
{
    json_auto_t *status = json_read_file(router_files(name, NULL).status.s, NULL);
    return status != NULL && clock_now() - json_int(status, "at") < SILENT_MAX_MS ? json_incref(status)
                                                                                  : NULL;
}

bool router_check(const char *name, struct error *err)
{
    json_auto_t *record = json_read_file(runtime(name, "held").s, err);
    if (record == NULL)
        return false;
    if (!process_alive(process_load(runtime(name, "held").s)))
        return FAIL(err, FAULT_FAILED, "router %s has ended", name);
    /* After a pause of the whole machine, its status is old through no fault of its own. */
    json_auto_t *status = NULL;
    for (int64_t deadline = clock_now() + ALARM_AFTER_MS; (status = fresh_status(name)) == NULL;)
        if (!clock_retry(deadline, 100))
            return FAIL(err, FAULT_FAILED, "router %s hangs", name);
    if (json_object_get(status, "problem") != NULL)
        return FAIL(err, FAULT_FAILED, "%s", json_text(status, "problem"));
    struct qm holder = holder_of(name);
    return check_carrier(json_text(record, "interface"), err) && addresses_refresh(&holder, err);
}

/* The address goes last, so that producers still get their receipts and the ERROR that sends them on. */
bool router_stop(const char *name, struct error *err)
{
    struct text held = runtime(name, "held");
    json_auto_t *record = json_read_file(held.s, NULL);
    if (record == NULL)
        return file_remove(held.s, err);
    struct process process = process_load(held.s);
    process_signal(process, SIGTERM);
    if (!process_await_end(process, STOP_DEADLINE_MS) && !process_kill(process))
        return FAIL(err, FAULT_TIMEOUT, "router %s does not end", name);
    struct place listen;
    struct qm holder = holder_of(name);
    struct router_files files = router_files(name, NULL);
    bool kernel = json_flag(record, "kernel") && place_parse(json_text(record, "listen"), &listen);
    return addresses_set(&holder, NULL, 0, err) &&
           (!kernel || (ipvs_remove_service(&listen, err) &&
                        return_path_close(&listen, json_text(record, "interface"), err))) &&
           file_remove(files.status.s, err) && file_remove(files.metrics.s, err) && file_remove(held.s, err);
}

/* A router of the pair counts as running only while it has its address and its process. */
bool router_describe(const char *name, bool forget_failure, json_t *reply, struct error *err)
{
    if (!router_check_name(name, err) || (forget_failure && !file_remove(runtime(name, "failure").s, err)))
        return false;
    struct text held = runtime(name, "held");
    struct qm holder = holder_of(name);
    bool managed = file_exists(held.s);
    json_put_flag(reply, "held", managed);
    json_put_flag(reply, "installed", file_exists(ROUTER_PROGRAM));
    json_t *status =
        !managed || (file_exists(path_runtime(&holder, "addresses").s) && process_alive(process_load(held.s)))
            ? fresh_status(name)
            : NULL;
    if (status != NULL)
        json_object_set_new(reply, "status", status);
    AUTO_FREE char *failure = file_read(runtime(name, "failure").s, NULL);
    if (failure != NULL)
        json_put_text(reply, "failure", failure);
    return true;
}
