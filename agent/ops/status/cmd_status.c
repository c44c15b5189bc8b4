/* status and dspmq. */
#include "ops/status/cmd_status.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/paths.h"
#include "ha/dr/rules.h"
#include "ha/service/cmd_service.h"
#include "ha/service/pid_files.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"

static const char *location(bool here, bool there)
{
    return here && there ? "Both appliances" : here ? "This appliance" : there ? "Other appliance" : "None";
}

static const char *preferred_location(const struct qm_report *qm)
{
    if (qm->control == CONTROL_UNKNOWN)
        return "Unknown";
    return location(text_is(qm->preferred, qm->on[SELF].node), text_is(qm->preferred, qm->on[PEER].node));
}

/* Where mqhad has none, it gives one in which all is unknown. */
static const struct qm_report *report_on(const struct qm_health *qm)
{
    static const struct qm_report unknown;
    return qm->report != NULL ? qm->report : &unknown;
}

static void print_usage(const json_t *qm)
{
    const json_t *disk = json_object_get(qm, "file_system");
    if (json_object_get(qm, "memory_bytes") != NULL) {
        say_field("CPU:", "%.2f%%", json_real_value(json_object_get(qm, "cpu_percent")));
        say_field("Memory:", "%s", text_bytes((uint64_t)json_int(qm, "memory_bytes")).s);
    }
    if (disk != NULL)
        say_field("Queue manager file system:", "%s total, %s used [%d%%]",
                  text_bytes((uint64_t)json_int(disk, "total_bytes")).s,
                  text_bytes((uint64_t)json_int(disk, "used_bytes")).s, (int)json_int(disk, "percent"));
}

static void print_synchronization(const struct qm_report *qm, const json_t *measured)
{
    int64_t left = json_int(measured, "sync_seconds_left");
    if (qm->last_in_sync[0] != '\0')
        say_field("HA last in sync:", "%s", qm->last_in_sync);
    if (json_object_get(measured, "out_of_sync_bytes") != NULL)
        say_field("HA out of sync data:", "%s",
                  text_bytes((uint64_t)json_int(measured, "out_of_sync_bytes")).s);
    if (qm->fallback[0] != '\0' && !qm->in_sync)
        say_field("HA fall-back copy:", "Taken %s", qm->fallback);
    if (json_object_get(measured, "sync_percent") == NULL)
        return;
    say_field("HA synchronization progress:", "%.1f%%",
              json_real_value(json_object_get(measured, "sync_percent")));
    if (json_object_get(measured, "sync_seconds_left") == NULL)
        say_field("HA estimated time to completion:", "Unknown");
    else
        say_field("HA estimated time to completion:", "%d:%02d:%02d", (int)(left / 3600),
                  (int)(left / 60 % 60), (int)(left % 60));
}

static void print_witness(const struct qm_report *qm)
{
    const struct witness_report *witness = &qm->witness;
    if (!witness->configured)
        return;
    if (witness->state != LINK_UP)
        say_field("HA witness:", "%s, %s; no takeover is possible without it", witness->name,
                  report_link_state_name(witness->state));
    else if (health_unrecorded(qm))
        say_field("HA witness:", "%s, available; no takeover is possible until it has a record",
                  witness->name);
    else
        say_field("HA witness:", "%s, available%s%s", witness->name,
                  witness->sole_owner[0] != '\0' ? "; the sole owner is " : "", witness->sole_owner);
}

static void print_troubles(const struct troubles *troubles, const struct qm_health *qm)
{
    say_field("Clients served:", "%s", health_served(&qm->clients).s);
    for (int i = 0; i < troubles->count; i++) {
        const struct trouble *each = &troubles->all[i];
        const char *label = trouble_label(each);
        if (text_is(each->qm, qm->def.name) && trouble_shown(each, SHOWN_IN_STATUS))
            say_field(text_of("HA %c%s:", tolower(label[0]), label + 1).s, "%s", trouble_line(each).s);
    }
    const struct qm_report *report = report_on(qm);
    for (int i = 0; i < report->constraint_count; i++)
        say_field("HA operator's constraint:",
                  "%s; clear with 'pcs constraint delete %s' or 'crm configure delete %s'",
                  report->constraints[i], report->constraints[i], report->constraints[i]);
}

static void print_ha(const struct qm_report *qm, const json_t *measured)
{
    say_field("HA role:", "%s", report_role_name(qm));
    say_field("HA status:", "%s", report_status_name(qm));
    say_field("HA control:", "%s", report_control_name(qm->control));
    say_field("HA preferred location:", "%s", preferred_location(qm));
    if (text_is(qm->fail_back.s, "never"))
        say_field("HA fail-back:", "Never");
    else if (qm->fail_back.s[0] != '\0' && !text_is(qm->fail_back.s, "at-once"))
        say_field("HA fail-back:", "After the preferred appliance has been well for %s", qm->fail_back.s);
    say_field("HA blocked location:", "%s", location(qm->on[SELF].blocked, qm->on[PEER].blocked));
    print_witness(qm);
    print_synchronization(qm, measured);
    for (int i = 0; i < qm->address_count; i++) {
        say_field("HA floating IP interface:", "%s", qm->addresses[i].interface);
        say_field("HA floating IP address:", "%s", qm->addresses[i].address);
    }
    say_field("HA replication encryption:", "%s%s", encryption_name(qm->encryption),
              qm->encryption == ENCRYPTION_PENDING ? "; 'mqha doctor' says what it waits for" : "");
}

static void print_dr(const struct dr_report *dr, const json_t *shown)
{
    say_field("DR role:", "%s", dr_role_name(dr->role));
    say_field("DR status:", "%s", dr_status_name(dr->status));
    if (dr->point_s >= 0) {
        say_field("DR recovery point:", "%lld s", (long long)dr->point_s);
        say_field("DR last in sync:", "%s", json_text(shown, "last_in_sync"));
    } else {
        say_field("DR recovery point:", "Unknown");
    }
    if (dr->percent >= 0) {
        say_field("DR synchronization progress:", "%d%%", (int)dr->percent);
        say_field("DR out of sync data:", "%s", text_bytes((uint64_t)dr->left_bytes).s);
    }
    if (dr->problem.s[0] != '\0')
        say_field("DR problem:", "%s%s%s", dr->problem.s, dr->fix.s[0] != '\0' ? "; " : "", dr->fix.s);
}

static void print_name(const json_t *dns)
{
    const char *problem = json_text(dns, "problem");
    if (dns != NULL)
        say_field("DNS name:", "%s, %s%s", json_text(dns, "name"),
                  json_flag(dns, "published") ? "points here"
                  : problem[0] != '\0'        ? "NOT updated: "
                                              : "being updated",
                  json_flag(dns, "published") ? "" : problem);
}

static void print_qm(const json_t *qm, const struct troubles *troubles, const struct qm_health *judged)
{
    const struct qm_report *report = report_on(judged);
    say_field(text_of("QM(%s)", json_text(qm, "name")).s, "Status(%s)", json_text(qm, "state"));
    print_usage(qm);
    if (json_flag(qm, "replicated"))
        print_ha(report, qm);
    if (judged->dr.configured)
        print_dr(&judged->dr, json_object_get(qm, "dr"));
    print_troubles(troubles, judged);
    say_field("Broker:", "%s, port %d%s", json_text(qm, "broker"), (int)json_int(qm, "port"),
              json_object_get(qm, "syncs") == NULL                   ? ", whose profile cannot be read"
              : json_array_size(json_object_get(qm, "warnings")) > 0 ? ", NOT durable as it is configured"
              : json_flag(qm, "syncs")                               ? ", syncs before it acknowledges"
                                       : ", does NOT sync before it acknowledges");
    broker_print_promise(qm);
    if (json_text(qm, "older_broker")[0] != '\0')
        say_field("Older broker:", "%s; upgrade it here, or accept that with 'mqha clean %s'",
                  json_text(qm, "older_broker"), json_text(qm, "name"));
    print_name(json_object_get(qm, "dns"));
    if (json_object_get(qm, "warm_standby_here") != NULL && report->drbd_known &&
        report->on[SELF].role == ROLE_SECONDARY)
        say_field("Warm standby:", "%s",
                  json_flag(qm, "warm_standby_here") ? "Started on this appliance" : "Not started");
    if (json_flag(qm, "trial_storage"))
        say_field("Storage:", "File-backed pool, for trials only");
}

static void print_failures(const struct qm_report *qm)
{
    for (int side = SELF; side <= PEER; side++) {
        const struct copy_report *on = &qm->on[side];
        say_field(
            side == SELF ? "HA failures on this appliance:" : "HA failures on the other appliance:", "%s%s",
            qm->control == CONTROL_UNKNOWN ? "Unknown"
            : on->failure.s[0] != '\0'     ? on->failure.s
                                           : "None",
            on->blocked_by_failures ? "; it cannot run there until they are cleared" : "");
    }
}

bool op_status(const struct options *options, struct error *err)
{
    if (GIVEN(options, OPT_FOLLOW))
        return watch_status(options->value[OPT_QM], GIVEN(options, OPT_JSON), err);
    AUTO_HEALTH struct health health = {0};
    json_auto_t *qms = join_status(options->value[OPT_QM], true, &health, err);
    if (qms == NULL)
        return false;
    if (GIVEN(options, OPT_JSON))
        return say_json(GIVEN(options, OPT_QM) ? json_array_get(qms, 0) : qms);
    for (size_t i = 0; i < json_array_size(qms); i++) {
        if (i > 0)
            putchar('\n');
        print_qm(json_array_get(qms, i), &health.troubles, &health.qms[i]);
        if (GIVEN(options, OPT_ALL) && health.qms[i].def.replicated)
            print_failures(report_on(&health.qms[i]));
    }
    if (json_array_size(qms) == 0)
        say("There are no queue managers; 'mqha create NAME' makes one.");
    return true;
}

enum {
    COLUMNS_HA = 1,
    COLUMNS_DR = 2,
    COLUMNS_FS = 4,
    COLUMNS_SERVED = 8,
};

static bool choose_columns(const char *output, int *columns, struct error *err)
{
    static const struct {
        const char *name;
        int columns;
    } forms[] = {{"default", 0},     {"status", 0},      {"ha", COLUMNS_HA},
                 {"dr", COLUMNS_DR}, {"fs", COLUMNS_FS}, {"all", COLUMNS_HA | COLUMNS_DR | COLUMNS_SERVED}};
    for (size_t i = 0; i < COUNT(forms); i++) {
        *columns = forms[i].columns;
        if (output == NULL || strcasecmp(output, forms[i].name) == 0)
            return true;
    }
    return FAIL(err, FAULT_USAGE, "-o takes default, status, ha, dr, fs or all");
}

static void print_ha_columns(const json_t *qm, const struct qm_report *report)
{
    if (!json_flag(qm, "replicated")) {
        fputs(" HA()", stdout);
        return;
    }
    printf(" HA(Replicated) HAROLE(%s) HASTATUS(%s)", report_role_name(report), report_status_name(report));
    for (int i = 0; i < report->address_count; i++)
        printf("%s%s%s", i == 0 ? " HAFLOATIP(" : ",", report->addresses[i].address,
               i + 1 == report->address_count ? ")" : "");
}

/* Only the node that has the volume mounted knows how much of it is used. */
static void print_fs_columns(const struct qm *qm)
{
    struct usage usage;
    printf(" FSSIZE(%lldMB) FSUSED(", (long long)qm->size_mb);
    if (filesystem_usage(path_mount(qm).s, &usage))
        printf("%lldMB", (long long)(usage.used >> 20));
    putchar(')');
}

static void print_line(const json_t *qm, const struct qm_health *judged, int columns)
{
    printf("%-40s STATUS(%s)", text_of("QMNAME(%s)", json_text(qm, "name")).s, json_text(qm, "state"));
    if (columns & COLUMNS_HA)
        print_ha_columns(qm, report_on(judged));
    if ((columns & COLUMNS_DR) && judged->dr.configured)
        printf(" DRROLE(%s) DRSTATUS(%s)", dr_role_name(judged->dr.role), dr_status_name(judged->dr.status));
    else if (columns == COLUMNS_DR)
        fputs(" DRROLE()", stdout);
    if (columns & COLUMNS_FS)
        print_fs_columns(&judged->def);
    if (columns & COLUMNS_SERVED)
        printf(" SERVED(%s)", health_served(&judged->clients).s);
    putchar('\n');
}

bool op_list(const struct options *options, struct error *err)
{
    const char *only = options->value[OPT_QM];
    bool generic = text_ends(only, "*");
    int columns;
    AUTO_HEALTH struct health health = {0};
    json_auto_t *qms = choose_columns(options->value[OPT_OUTPUT], &columns, err)
                           ? join_status(generic ? NULL : only, false, &health, err)
                           : NULL;
    if (qms == NULL)
        return false;
    json_auto_t *shown = must(json_array());
    FOR_EACH_ITEM (qms, index, qm) {
        if ((generic && strncmp(json_text(qm, "name"), only, strlen(only) - 1) != 0) ||
            (GIVEN(options, OPT_ACTIVE) && service_state(&health.qms[index].def, NULL) == SERVICE_STOPPED))
            continue;
        json_array_append(shown, qm);
        if (!GIVEN(options, OPT_JSON))
            print_line(qm, &health.qms[index], columns);
    }
    return !GIVEN(options, OPT_JSON) || say_json(shown);
}
