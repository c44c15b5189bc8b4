/* The commands of the machine that is the witness. */
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/witness/cmd_witness.h"
#include "ha/witness/keys.h"
#include "ha/witness/server.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"

static bool switch_service(bool on, struct error *err)
{
    if (!RUN(err, "systemctl", on ? "enable" : "disable", "--now", "mqha-witness"))
        return false;
    sync(); /* systemd does not sync the links that it makes */
    return true;
}

static bool stop_if_idle(struct error *err)
{
    struct records_pair pairs[RECORDS_PAIR_MAX];
    struct group_key invitation;
    return records_pairs(RECORDS_DIR, pairs) > 0 || records_invitation(RECORDS_DIR, &invitation) ||
           switch_service(false, err);
}

static const struct records_pair *find_new(const struct records_pair *before, int before_count,
                                           const struct records_pair *now, int count)
{
    for (int i = 0; i < count; i++) {
        int old = 0;
        while (old < before_count && !text_is(before[old].id, now[i].id))
            old++;
        if (old == before_count)
            return &now[i];
    }
    return NULL;
}

static volatile sig_atomic_t interrupted;

static void interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

bool op_prepare_witness(const struct options *options, struct error *err)
{
    int wait_s;
    AUTO_FREE char *secret = offer_secret(options, &wait_s, err);
    if (secret == NULL || !records_check_room(RECORDS_DIR, err) || !file_make_directories(RECORDS_DIR, err))
        return false;
    AUTO_CLOSE int only = file_lock(RECORDS_DIR "/prepare.lock", 0, NULL);
    if (only < 0)
        return FAIL(err, FAULT_REFUSED, "another 'mqha witness prepare' is waiting here; let it end first");
    /* The invitation must not outlive the command. */
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    signal(SIGHUP, interrupt);
    struct records_pair before[RECORDS_PAIR_MAX];
    int before_count = records_pairs(RECORDS_DIR, before);
    if (!records_invite(RECORDS_DIR, witness_key_of_secret(secret).hex, clock_wall() + (int64_t)wait_s * 1000,
                        err) ||
        !switch_service(true, err))
        return false;
    if (!GIVEN(options, OPT_SECRET_FILE))
        say("On one appliance, run 'mqha witness add' with an address of this machine, and give it this "
            "secret:\n\n    %s\n",
            secret);
    say("Waiting up to %d s for a pair, on TCP port %d.", wait_s, PORT_WITNESS);

    int64_t deadline = clock_now() + (int64_t)wait_s * 1000;
    do {
        struct records_pair now[RECORDS_PAIR_MAX];
        const struct records_pair *fresh =
            find_new(before, before_count, now, records_pairs(RECORDS_DIR, now));
        if (fresh != NULL) {
            say("This machine is the witness of %s and %s.", fresh->nodes[0], fresh->nodes[1]);
            return true;
        }
    } while (!interrupted && clock_retry(deadline, AWAIT_POLL_MS));
    return records_end_invitation(RECORDS_DIR, err) && stop_if_idle(err) &&
           FAIL(err, FAULT_TIMEOUT, "no pair came; start again, and run 'mqha witness add' meanwhile");
}

static json_t *describe(const struct records_pair *pair)
{
    json_t *nodes = must(json_array());
    json_auto_t *records = records_load(RECORDS_DIR, pair->id, NULL);
    for (int node = 1; node <= 2; node++) {
        int64_t quiet = witness_quiet_ms(HEARD_DIR, pair->id, node);
        int owned = 0;
        FOR_EACH_MEMBER (records, uid, record)
            owned += records_find(records, uid).owner == node;
        json_array_append_new(nodes,
                              json_pack("{ss sb si}", "name", pair->nodes[node - 1], "heard",
                                        quiet >= 0 && quiet < WITNESS_MISSES_MS, "sole_owner_of", owned));
    }
    return must(
        json_pack("{ss so si}", "id", pair->id, "nodes", nodes, "records", (int)json_object_size(records)));
}

static void print_pair(const json_t *pair)
{
    say("Pair %s, records: %d", json_text(pair, "id"), (int)json_int(pair, "records"));
    FOR_EACH_ITEM (json_object_get(pair, "nodes"), index, node)
        say("  %s: %s, sole owner of %d", json_text(node, "name"),
            json_flag(node, "heard") ? "heard" : "unreachable", (int)json_int(node, "sole_owner_of"));
}

bool op_witness_pairs(const struct options *options, struct error *err)
{
    (void)err;
    struct records_pair pairs[RECORDS_PAIR_MAX];
    int count = records_pairs(RECORDS_DIR, pairs);
    json_auto_t *all = must(json_array());
    for (int i = 0; i < count; i++)
        json_array_append_new(all, describe(&pairs[i]));
    return say_list(options, all, print_pair,
                    "This machine is the witness of no pair; 'mqha witness prepare' makes it one.");
}

static bool is_called(const struct records_pair *pair, const char *name)
{
    return text_is(pair->id, name) || strcasecmp(pair->nodes[0], name) == 0 ||
           strcasecmp(pair->nodes[1], name) == 0;
}

static bool forget(const struct records_pair *pair, const struct options *options, struct error *err)
{
    struct text loss =
        text_of("This destroys the records of %s and %s. If they still use this witness, neither can "
                "take over from the other until they remove it.",
                pair->nodes[0], pair->nodes[1]);
    AUTO_CLOSE int lock = confirm(options, loss.s, err) ? records_lock(RECORDS_DIR, err) : -1;
    return lock >= 0 && records_remove_pair(RECORDS_DIR, pair->id, err);
}

bool op_forget_pair(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_NODE];
    struct records_pair pairs[RECORDS_PAIR_MAX];
    int count = records_pairs(RECORDS_DIR, pairs);
    const struct records_pair *chosen = NULL;
    for (int i = 0; i < count; i++) {
        if (name != NULL && !is_called(&pairs[i], name))
            continue;
        if (chosen != NULL)
            return FAIL(err, FAULT_USAGE,
                        "that could be more than one pair; give its id from 'mqha witness pairs'");
        chosen = &pairs[i];
    }
    if (chosen == NULL && name != NULL)
        return FAIL(err, FAULT_NOT_FOUND,
                    "this is not the witness of '%s'; 'mqha witness pairs' lists its pairs",
                    text_printable(name).s);
    if ((chosen != NULL && !forget(chosen, options, err)) || !stop_if_idle(err))
        return false;
    say("Pairs that this machine is the witness of: %d.", count - (chosen != NULL));
    return true;
}
