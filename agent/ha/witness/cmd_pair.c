/* The witness, from the pair's side: adding, removing and showing it. */
#include "ha/witness/client.h"
#include "ha/witness/cmd_witness.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"

/* On how many of the two nodes a witness is configured, or -1. */
static int count_configured(struct session *session, struct error *err)
{
    int count = 0;
    for (int side = SELF; side <= PEER; side++) {
        json_auto_t *reply = session_ask(session, side, REQUEST_WITNESS, NULL, NULL, err);
        if (reply == NULL)
            return -1;
        count += json_flag(reply, "configured");
    }
    return count;
}

static bool check_third_machine(struct session *session, const struct witness *witness, struct error *err)
{
    for (int i = 0; i < witness->address_count; i++) {
        for (int side = SELF; side <= PEER; side++) {
            json_t *address = json_pack("{ss}", "address", text_of("%s@lo", witness->addresses[i]).s);
            json_auto_t *reply = session_ask(session, side, REQUEST_ADDRESS, NULL, address, err);
            if (reply == NULL)
                return false;
            if (json_flag(reply, "present"))
                return FAIL(err, FAULT_USAGE, "%s is an address of %s; the witness must be a third machine",
                            witness->addresses[i], session_name(session, side));
        }
    }
    return true;
}

static bool recorded(const struct qm_report *report)
{
    return report->witness.recorded;
}

static bool witness_answers(const struct pair_report *status)
{
    return status->witness.state == LINK_UP;
}

static bool witness_gone(const struct pair_report *status)
{
    return !status->witness.configured;
}

static bool await_witness(status_test_fn *test, struct error *err)
{
    return await_status(test, AWAIT_SHORT_MS) ||
           FAIL(err, FAULT_TIMEOUT, "mqhad has not taken up the change; see 'mqha witness'");
}

static void await_record(const struct qm *qm)
{
    struct qm_report report;
    if (!await_report(qm, &report, NULL) || !report.in_sync ||
        !await_qm(qm, recorded, AWAIT_SHORT_MS, "the record", NULL))
        warn("%s cannot fail over until it has been Normal, when the witness makes its record", qm->name);
}

bool op_add_witness(const struct options *options, struct error *err)
{
    struct witness witness = {0};
    if (!witness_set_addresses(&witness, options->value[OPT_ADDRESS], err))
        return false;
    AUTO_FREE char *secret = read_secret(options, err);
    SESSION(session);
    if (secret == NULL || !recovery_open(&session, err) || !session_need_peer(&session, err))
        return false;
    int configured = count_configured(&session, err);
    if (configured < 0)
        return false;
    if (configured == 2)
        return FAIL(err, FAULT_REFUSED, "the group already has a witness; run 'mqha witness remove' first");
    if (!check_third_machine(&session, &witness, err) ||
        !witness_enrol(&session.group, secret, &witness, err))
        return false;

    say("Checking that both appliances reach %s.", witness.name);
    json_auto_t *order = must(json_pack("{so}", "witness", witness_to_json(&witness)));
    if (!session_do_both(&session, REQUEST_REACH_WITNESS, NULL, json_incref(order), err)) {
        witness_leave(&session.group, &witness, NULL);
        return false;
    }
    /* What an interrupted command left on one node goes first, so that the two never have different ones. */
    if ((configured == 1 && !session_do_both(&session, REQUEST_SET_WITNESS, NULL, NULL, err)) ||
        !session_step_both(&session, "Storing the witness", REQUEST_SET_WITNESS, NULL, json_incref(order),
                           err))
        return FAIL(err, err->kind, "%s; start again with 'mqha witness prepare' on %s", err->text,
                    witness.name);
    say("Waiting for its records.");
    if (!await_witness(witness_answers, err))
        return false;
    for (int i = 0; i < session.cib->qm_count; i++)
        await_record(&session.cib->qms[i].def);
    say("%s is the group's witness.", witness.name);
    return true;
}

/* -1 if it does not answer there, or has never heard the peer. */
static int64_t peer_quiet_ms(const struct group *group, const struct witness *witness)
{
    AUTO_LINK struct link *link = witness_open(group, witness, &(struct error){0});
    json_auto_t *reply = link != NULL ? witness_read(link, group, &(struct error){0}) : NULL;
    return reply != NULL ? json_int(reply, "peer_quiet_ms") : -1;
}

/* A copy of the witness has its keys too. If the nodes used one each, both could win a claim. */
static bool check_same_witness(const struct group *group, const struct witness *old,
                               const struct witness *moved, struct error *err)
{
    int64_t quiet = peer_quiet_ms(group, old);
    bool in_use = quiet >= 0 && quiet < WITNESS_MISSES_MS;
    for (int i = 0; i < moved->address_count; i++) {
        struct witness one = *moved;
        if (!witness_set_addresses(&one, moved->addresses[i], err))
            return false;
        AUTO_LINK struct link *link = witness_open(group, &one, err);
        if (link == NULL)
            return false;
        quiet = peer_quiet_ms(group, &one);
        if (in_use && (quiet < 0 || quiet >= WITNESS_MISSES_MS))
            return FAIL(err, FAULT_REFUSED,
                        "%s is a copy of the witness, and the original still serves; stop mqha-witness on "
                        "one of them",
                        moved->addresses[i]);
    }
    return true;
}

bool op_move_witness(const struct options *options, struct error *err)
{
    struct witness old;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_need_peer(&session, err) || !witness_load(&old, err))
        return false;
    struct witness moved = old;
    if (!witness_set_addresses(&moved, options->value[OPT_ADDRESS], err) ||
        !check_third_machine(&session, &moved, err) ||
        !check_same_witness(&session.group, &old, &moved, err) ||
        !session_do(&session, PEER, REQUEST_REACH_WITNESS, NULL,
                    json_pack("{so}", "witness", witness_to_json(&moved)), err))
        return false;
    /* The peer first: one of an older release refuses, and then nothing has changed. */
    struct text addresses = witness_addresses_text(&moved);
    for (int side = PEER; side >= SELF; side--)
        if (!session_do(&session, side, REQUEST_MOVE_WITNESS, NULL,
                        json_pack("{ss}", "addresses", addresses.s), err))
            return false;
    if (!await_witness(witness_answers, err))
        return false;
    say("Both appliances reach %s at %s.", moved.name, addresses.s);
    return true;
}

bool op_remove_witness(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!recovery_open(&session, err) || !session_need_peer(&session, err))
        return false;
    int configured = count_configured(&session, err);
    if (configured <= 0)
        return configured == 0 && FAIL(err, FAULT_NOT_FOUND, "the group has no witness");
    /* A stale copy that only the witness holds back would be free to take over. */
    for (int i = 0; i < session.cib->qm_count && !GIVEN(options, OPT_FORCE); i++) {
        const struct cib_qm *qm = &session.cib->qms[i];
        struct qm_report report;
        if (!await_report(&qm->def, &report, NULL) || !report.replicating)
            return FAIL(err, FAULT_REFUSED, "%s is not replicating; fix that first, or add --force",
                        qm->def.name);
    }
    struct witness witness;
    struct error why;
    bool known = witness_load(&witness, &why);
    if (!session_do_both(&session, REQUEST_SET_WITNESS, NULL, NULL, err))
        return false;
    if (!known || !witness_leave(&session.group, &witness, &why))
        warn("the witness was not told (%s); run 'mqha witness forget %s' there", why.text,
             session.group.self.name);
    if (!await_witness(witness_gone, err))
        return false;
    say("The group has no witness. If every link fails now, the pair becomes Partitioned.");
    return true;
}

bool op_witness(const struct options *options, struct error *err)
{
    struct group group;
    AUTO_REPORT struct pair_report *status = group_load(&group, err) ? daemon_status(err) : NULL;
    if (status == NULL)
        return false;
    const struct witness_report *witness = &status->witness;
    json_auto_t *json = report_to_json(status);
    if (GIVEN(options, OPT_JSON))
        return say_json(json_object_get(json, "witness"));
    if (!witness->configured) {
        say("The group has no witness; 'mqha witness add' gives it one.");
        return true;
    }
    say_field("HA witness:", "%s, %s port %d, %s", witness->name, witness->addresses.s, PORT_WITNESS,
              report_link_state_name(witness->state));
    if (witness->problem[0] != '\0')
        say_field("HA witness problem:", "%s", witness->problem);
    return true;
}
