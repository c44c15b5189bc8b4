/* What any machine can tell of a queue manager in a shared directory. */
#include "ops/status/cmd_status.h"
#include "addons/contend/board.h"
#include "addons/contend/cmd_contend.h"
#include "addons/contend/trust.h"
#include "base/file.h"
#include "ha/service/cmd_service.h"
#include "ha/service/volume_layout.h"
#include "programs/cli/terminal.h"

static void print_summary(const json_t *summary)
{
    say("QM(%s)  Status(%s)", json_text(summary, "name"), json_text(summary, "state"));
    say_field("Broker:", "%s, port %d", json_text(summary, "broker"), (int)json_int(summary, "port"));
    say_field("Directory:", "%s, %d%% full", json_text(summary, "directory"),
              (int)json_int(summary, "directory_percent"));
    if (json_text(summary, "primary")[0] != '\0')
        say_field("Primary:", "%s, epoch %lld", json_text(summary, "primary"),
                  (long long)json_int(summary, "epoch"));
    else
        say_field("Primary:", "None");
    if (json_int(summary, "heartbeat_age_ms") > 0 || json_flag(summary, "heartbeat_age_exact"))
        say_field("Last heartbeat:", "%s%.1f s ago; interval %s s, deadline %s s",
                  json_flag(summary, "heartbeat_age_exact") ? "" : "At least ",
                  (double)json_int(summary, "heartbeat_age_ms") / 1000,
                  contender_seconds(json_int(summary, "heartbeat_interval_ms")).s,
                  contender_seconds(json_int(summary, "deadline_ms")).s);
    if (json_array_size(json_object_get(summary, "standbys")) == 0)
        say_field("Standby:", "None");
    FOR_EACH_ITEM (json_object_get(summary, "contenders"), index, each)
        if (!text_is(json_text(each, "role"), "Primary"))
            say_field(text_of("%s:", json_text(each, "role")).s, "%s", json_text(each, "node"));
    FOR_EACH_ITEM (json_object_get(summary, "addresses"), index, each)
        say_field("Floating address:", "%s", json_string_value(each));
    const json_t *dns = json_object_get(summary, "dns");
    if (json_is_object(dns))
        say_field("DNS name:", "%s %s %s", json_text(dns, "name"),
                  json_flag(dns, "published") ? "points at" : "is not updated:",
                  json_text(dns, json_flag(dns, "published") ? "addresses" : "problem"));
    if (json_text(summary, "migration_obstacle")[0] != '\0')
        say_field("Not migrated:", "A paused primary could lose messages. %s",
                  json_text(summary, "migration_obstacle"));
    broker_print_promise(summary);
}

static bool show_status(const struct options *options, struct error *err)
{
    struct contender contender;
    json_auto_t *summary =
        contend_open(options, &contender, err) ? summary_take(&contender, true, err) : NULL;
    if (summary == NULL)
        return false;
    if (GIVEN(options, OPT_JSON))
        return say_json(summary);
    print_summary(summary);
    return true;
}

bool op_contend_status(const struct options *options, struct error *err)
{
    return contend_bounded(show_status, options, 0, err);
}

static bool check(const struct options *options, struct error *err)
{
    struct contender contender;
    json_auto_t *findings = must(json_array());
    if (!contender_set_directory(&contender, options->value[OPT_DIRECTORY], err))
        return false;
    trust_check_mount(contender.directory.s, findings);
    if (file_exists(contender.directory.s)) {
        trust_check_use(contender.directory.s, findings);
        trust_check_others(contender.directory.s, findings);
    }
    bool trusted = trust_verdict(findings, err);
    if (GIVEN(options, OPT_JSON)) {
        json_auto_t *shown = must(json_pack("{sb sO}", "trusted", trusted, "findings", findings));
        return say_json(shown) && trusted;
    }
    FOR_EACH_ITEM (findings, index, finding)
        say("%-8s %-9s %s", json_text(finding, "severity"), json_text(finding, "check"),
            json_text(finding, "text"));
    return trusted;
}

bool op_contend_check(const struct options *options, struct error *err)
{
    return contend_bounded(check, options, TRUST_WATCH_MAX_MS, err);
}

static bool show_uri(const struct options *options, struct error *err)
{
    struct contender contender;
    struct profile profile;
    if (!contend_open(options, &contender, err) || !profile_load(contender.qm.profile, &profile, err))
        return false;
    json_auto_t *summary = summary_take(&contender, false, err);
    json_auto_t *hosts = must(json_array());
    json_auto_t *listed = must(json_object());
    FOR_EACH_ITEM (json_object_get(summary, "contenders"), index, each) {
        const char *host = json_text(each, "host");
        if (name_is_plain(host) && !json_flag(listed, host))
            json_array_append_new(hosts, json_string(host));
        json_put_flag(listed, host, true);
    }
    return summary != NULL &&
           say_uris(options, &profile, hosts, contender.qm.port, json_flag(summary, "tls"), NULL);
}

bool op_contend_uri(const struct options *options, struct error *err)
{
    return contend_bounded(show_uri, options, 0, err);
}

static bool show_password(const struct options *options, struct error *err)
{
    struct contender contender;
    struct profile profile;
    struct text password;
    if (!contend_open(options, &contender, err) || !profile_load(contender.qm.profile, &profile, err) ||
        !profile_need_login(&profile, contender.qm.profile, err) ||
        !volume_layout_password(&contender.qm, &password, err))
        return false;
    say("%s", password.s);
    return true;
}

bool op_contend_password(const struct options *options, struct error *err)
{
    return contend_bounded(show_password, options, 0, err);
}

/* Without the directory, since it is most wanted when that hangs. */
bool op_contend_events(const struct options *options, struct error *err)
{
    struct contender contender = {0};
    if (!qm_set_name(&contender.qm, options->value[OPT_QM], err) ||
        !contender_set_node(&contender, options->value[OPT_NODE], err))
        return false;
    struct text journal = contender_journal(&contender);
    return (file_exists(journal.s) ||
            FAIL(err, FAULT_NOT_FOUND,
                 "there is no journal %s; give the contender's --node, and run this as its user",
                 journal.s)) &&
           say_events(options, journal.s, err);
}
