/* Linking two sites. As in pairing, a secret that a person carries protects the exchange of a random key. */
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ha/witness/keys.h"
#include "ops/dr/cmd_dr.h"
#include "ops/status/cmd_status.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/runtime.h"
#include "system/net/interfaces.h"

#define INVITATION_FILE RUN_DIR "/dr/invitation"
#define INVITATION_LOCK RUN_DIR "/dr/invitation-lock"
#define LINK_WAIT_MS 120000

static bool switch_service(bool on, struct error *err)
{
    if (!RUN(err, "systemctl", on ? "enable" : "disable", "--now", "mqha-dr"))
        return false;
    sync(); /* systemd does not sync the links that it makes */
    return true;
}

bool dr_keep_link(const json_t *link, struct error *err)
{
    struct other_site site;
    if (!site_from_json(link, &site, err))
        return false;
    json_auto_t *checked = site_to_json(&site);
    return json_write_file(SITE_FILE, checked, 0600, err) && switch_service(true, err);
}

static bool drop_link(struct error *err)
{
    FOR_EACH_DEFINITION (qm)
        if (!dr_check_unenrolled(qm, "unlink the sites", err))
            return false;
    return switch_service(false, err) && file_remove(SITE_FILE, err);
}

bool dr_serve_link(const struct call *call)
{
    const json_t *link = json_object_get(call->request, "link");
    return link != NULL ? dr_keep_link(link, call->err) : drop_link(call->err);
}

bool dr_serve_address(const struct call *call)
{
    struct endpoint own;
    if (!interface_towards(json_text(call->request, "towards"), &own, call->err))
        return false;
    json_put_text(call->reply, "address", own.address);
    return true;
}

/* Puts the address from which this site's other node reaches `towards`, if there is such a node. */
static bool tell_peers_address(json_t *message, const char *towards, struct error *err)
{
    if (!group_exists())
        return true;
    json_auto_t *reply = dr_ask_peer(REQUEST_DR_ADDRESS, NULL, json_pack("{ss}", "towards", towards), err);
    json_put_text(message, "addresses", json_text(reply, "address"));
    return reply != NULL;
}

static bool keep_on_both(const struct other_site *site, struct error *err)
{
    json_auto_t *link = site_to_json(site);
    json_auto_t *kept = group_exists()
                            ? dr_ask_peer(REQUEST_DR_LINK, NULL, json_pack("{sO}", "link", link), err)
                            : json_object();
    return kept != NULL && dr_keep_link(link, err);
}

static struct link_key key_of_invitation(const char *hex)
{
    struct link_key key = {.name = "site-invitation"};
    crypto_derive(hex, key.name, key.bytes, sizeof key.bytes);
    return key;
}

/* The lock ends the invitation with the command, however that ends. */
bool dr_invitation(struct link_key *key)
{
    AUTO_FREE char *hex = file_read(INVITATION_FILE, NULL);
    AUTO_CLOSE int unheld = hex != NULL ? file_lock(INVITATION_LOCK, 0, NULL) : -1;
    if (hex != NULL && unheld < 0)
        *key = key_of_invitation(hex);
    return hex != NULL && unheld < 0;
}

static bool check_other_site(const char *address, struct error *err)
{
    return !interface_has_address(NULL, address) ||
           FAIL(err, FAULT_USAGE, "%s is this machine; give an address of the other site", address);
}

bool dr_accept_link(const json_t *request, const char *from, json_t *reply, struct error *err)
{
    struct other_site site = {.side = 1};
    struct link_key unused;
    AUTO_CLOSE int only = file_lock(RUN_DIR "/dr/link-lock", 0, err);
    if (only < 0 || !dr_invitation(&unused))
        return FAIL(err, FAULT_REFUSED, "that secret has been used; run 'mqha dr prepare' again");
    TEXT_COPY(site.key, crypto_random_hex(LINK_KEY_BYTES).s);
    json_put_text(reply, "key", site.key);
    return check_other_site(from, err) && site_add_addresses(&site, from, err) &&
           site_add_addresses(&site, json_text(request, "addresses"), err) &&
           tell_peers_address(reply, from, err) && keep_on_both(&site, err) &&
           file_remove(INVITATION_FILE, err);
}

static bool say_linked(struct error *err)
{
    struct other_site site;
    if (!site_load(&site, err))
        return false;
    say("This site is linked to the one at %s. 'mqha dr add QM' protects a queue manager.",
        site_addresses_text(&site).s);
    return true;
}

bool op_dr_prepare(const struct options *options, struct error *err)
{
    int wait_s;
    runtime_mount();
    AUTO_FREE char *secret = offer_secret(options, &wait_s, err);
    if (secret == NULL)
        return false;
    AUTO_CLOSE int only = file_lock(INVITATION_LOCK, AWAIT_POLL_MS, NULL);
    if (only < 0)
        return FAIL(err, FAULT_REFUSED, "another 'mqha dr prepare' is waiting here; let it end first");
    if (!file_write(INVITATION_FILE, witness_key_of_secret(secret).hex, 0600, err) ||
        !switch_service(true, err))
        return false;
    if (!GIVEN(options, OPT_SECRET_FILE))
        say("At the other site, run 'mqha dr link' with an address of this machine, and give it this "
            "secret:\n\n    %s\n",
            secret);
    say("Waiting up to %d s for the other site, on TCP port %d.", wait_s, PORT_DR);
    for (int64_t deadline = clock_now() + (int64_t)wait_s * 1000; clock_retry(deadline, AWAIT_POLL_MS);)
        if (file_missing(INVITATION_FILE))
            return say_linked(err);
    return file_remove(INVITATION_FILE, err) && (file_exists(SITE_FILE) || switch_service(false, err)) &&
           FAIL(err, FAULT_TIMEOUT, "no site came; start again, and run 'mqha dr link' there meanwhile");
}

/* Only one node there has the invitation, and its mqha-dr may still be starting. */
static struct link *find_inviter(const struct other_site *site, const struct link_key *key, struct error *err)
{
    bool denied = false;
    for (int64_t deadline = clock_now() + DR_SILENCE_MS; !denied && clock_retry(deadline, AWAIT_POLL_MS);) {
        for (int i = 0; i < site->count; i++) {
            struct link *link = site_dial(site->addresses[i], key, err);
            if (link != NULL)
                return link;
            denied = denied || err->kind == FAULT_DENIED;
        }
    }
    if (denied)
        return FAIL_NULL(err, FAULT_DENIED, "the secret is wrong, or 'mqha dr prepare' is not waiting there");
    return FAIL_NULL(err, err->kind, "%s; run 'mqha dr prepare' there, and open TCP port %d", err->text,
                     PORT_DR);
}

bool op_dr_link(const struct options *options, struct error *err)
{
    struct other_site site = {.side = 2};
    if (!site_add_addresses(&site, options->value[OPT_ADDRESS], err))
        return false;
    for (int i = 0; i < site.count; i++)
        if (!check_other_site(site.addresses[i], err))
            return false;
    AUTO_FREE char *secret = read_secret(options, err);
    json_auto_t *request = site_request(SITE_LINK, NULL);
    if (secret == NULL || !tell_peers_address(request, site.addresses[0], err))
        return false;
    struct link_key key = key_of_invitation(witness_key_of_secret(secret).hex);
    AUTO_LINK struct link *link = find_inviter(&site, &key, err);
    json_auto_t *reply = link != NULL ? link_call(link, request, LINK_WAIT_MS, err) : NULL;
    TEXT_COPY(site.key, json_text(reply, "key"));
    return reply != NULL && site_add_addresses(&site, json_text(reply, "addresses"), err) &&
           keep_on_both(&site, err) && say_linked(err);
}

bool op_dr_unlink(const struct options *options, struct error *err)
{
    (void)options;
    json_auto_t *done = group_exists() ? dr_ask_peer(REQUEST_DR_LINK, NULL, NULL, err) : json_object();
    if (done == NULL || !drop_link(err))
        return false;
    say("This site is linked to no other.");
    return true;
}

bool op_dr(const struct options *options, struct error *err)
{
    struct other_site site;
    if (!site_load(&site, err)) {
        if (err->kind != FAULT_NOT_FOUND)
            return false;
        if (GIVEN(options, OPT_JSON))
            return say_json(json_null());
        say("Disaster recovery is not set up: %s.", err->text);
        return true;
    }
    json_auto_t *shown =
        must(json_pack("{ss si s{}}", "addresses", site_addresses_text(&site).s, "port", PORT_DR, "qms"));
    FOR_EACH_DEFINITION (qm) {
        struct dr_report report = dr_report_load(qm);
        if (report.configured)
            json_object_set_new(json_object_get(shown, "qms"), qm->name,
                                dr_report_to_json(&report, clock_wall()));
    }
    if (GIVEN(options, OPT_JSON))
        return say_json(shown);
    say_field("DR remote IP address list:", "%s", json_text(shown, "addresses"));
    say_field("DR port:", "%d", PORT_DR);
    say_field("DR TLS encryption:", "Enabled");
    FOR_EACH_MEMBER (json_object_get(shown, "qms"), name, each)
        say_field(text_of("QM(%s)", name).s, "%s, %s", json_text(each, "role"), json_text(each, "status"));
    return true;
}

bool op_dr_events(const struct options *options, struct error *err)
{
    return say_events(options, DR_JOURNAL, err);
}
