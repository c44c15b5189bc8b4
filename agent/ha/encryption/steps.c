#include "ha/encryption/steps.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/paths.h"
#include "ha/encryption/seal.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "state/settings.h"
#include "system/net/sockets.h"

#define NAME_DIGITS 8
#define NAME_MIN 256 /* those below are reserved */
_Static_assert(STEP_KEY_BYTES == NAME_DIGITS / 2 + ESP_KEY_BYTES, "a key is its name and its bytes");

/* It never fails, so that a node whose kernel cannot encrypt can still be told to stop. */
static bool look(const struct group *group, const struct call *call)
{
    struct esp_path path = seal_path(group);
    struct esp_keys keys = {0};
    struct settings settings;
    enum seal_stage stage;
    struct error why;
    if (!seal_enforce(group, &stage, &why))
        json_put_text(call->reply, "flaw", why.text);
    if (stage != STAGE_CLEAR && !esp_read_keys(&path, &keys, &why))
        json_put_text(call->reply, "flaw", why.text);
    if (settings_read(SETTINGS_FILE, &settings, NULL))
        json_put_text(call->reply, "wanted", encryption_name(settings_encryption(&settings)));
    json_put_flag(call->reply, "committed", seal_committed());
    json_put_int(call->reply, "sends", keys.spi[ESP_OUT]);
    json_put_int(call->reply, "takes", keys.spi[ESP_IN]);
    /* The kernel stamps a key by a coarser clock, which is never ahead of this one. */
    json_put_int(call->reply, "key_age_s", clock_wall() / 1000 - keys.added);
    json_put_int(call->reply, "received", keys.received);
    return true;
}

struct view steps_view(const json_t *reply)
{
    return (struct view){encryption_named(json_text(reply, "wanted")),
                         json_flag(reply, "committed"),
                         (uint32_t)json_int(reply, "sends"),
                         (uint32_t)json_int(reply, "takes"),
                         json_int(reply, "key_age_s"),
                         json_int(reply, "received"),
                         text_of("%s", json_text(reply, "flaw"))};
}

/* The peer service has a process for each connection. */
static bool lock(const struct group *group, const struct call *call)
{
    static int held = -1;
    (void)group;
    return held >= 0 || (held = lock_take(NULL, LOCK_KEYING, call->err)) >= 0;
}

static bool try_stage(const struct group *group, const struct call *call)
{
    int64_t stage = json_int(call->request, "stage");
    return stage >= STAGE_CLEAR && stage <= STAGE_SEALED ? seal_try(group, (enum seal_stage)stage, call->err)
                                                         : FAIL(call->err, FAULT_USAGE, "that is no stage");
}

static bool commit(const struct group *group, const struct call *call)
{
    return seal_commit(group, json_flag(call->request, "committed"), call->err);
}

static uint32_t hex_at(const char *text, size_t at, int digits)
{
    return (uint32_t)strtoul(text_of("%.*s", digits, text + at).s, NULL, 16);
}

uint32_t steps_key_name(const char *key)
{
    size_t digits = strspn(key, "0123456789abcdef");
    bool whole = digits == (size_t)2 * STEP_KEY_BYTES && key[digits] == '\0';
    return whole && hex_at(key, 0, NAME_DIGITS) >= NAME_MIN ? hex_at(key, 0, NAME_DIGITS) : 0;
}

static bool add_key(const struct group *group, enum esp_way way, const struct call *call)
{
    const char *text = json_text(call->request, "key");
    struct esp_path path = seal_path(group);
    struct esp_key key = {.spi = steps_key_name(text)};
    if (key.spi == 0)
        return FAIL(call->err, FAULT_USAGE, "that is no key");
    for (size_t i = 0; i < sizeof key.bytes; i++)
        key.bytes[i] = (uint8_t)hex_at(text, NAME_DIGITS + 2 * i, 2);
    return esp_add_key(&path, way, &key, call->err) &&
           (way == ESP_IN || esp_prefer_key(&path, way, key.spi, call->err));
}

static bool take_key(const struct group *group, const struct call *call)
{
    return add_key(group, ESP_IN, call);
}

static bool send_key(const struct group *group, const struct call *call)
{
    return add_key(group, ESP_OUT, call);
}

static bool retire(const struct group *group, const struct call *call)
{
    const json_t *keep = json_object_get(call->request, "keep");
    (void)group;
    return esp_keep_keys((uint32_t)json_integer_value(json_array_get(keep, 0)),
                         (uint32_t)json_integer_value(json_array_get(keep, 1)), call->err);
}

struct hearing {
    struct in6_addr peer;
    int64_t within_ms;
    bool slots[QM_MAX];
};

static void note_socket(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    struct hearing *hearing = context;
    for (int slot = 0; slot < QM_MAX && ip_equal(&ends->remote, &hearing->peer); slot++)
        if (ends->local_port == PORT_REPLICATION_BASE + slot ||
            ends->remote_port == PORT_REPLICATION_BASE + slot)
            hearing->slots[slot] = hearing->slots[slot] || activity.quiet_ms < hearing->within_ms;
}

static bool heard(const struct group *group, const struct call *call)
{
    struct hearing hearing = {seal_path(group).peer, json_int(call->request, "within_ms"), {false}};
    bool all = true;
    if (!sockets_each(note_socket, &hearing, call->err))
        return false;
    FOR_EACH_DEFINITION (qm)
        all = all && (!qm->replicated || hearing.slots[qm->slot]);
    json_put_flag(call->reply, "heard", all);
    return true;
}

static bool dispatch(const struct group *group, const struct call *call)
{
    static const struct {
        const char *name;
        bool (*take)(const struct group *group, const struct call *call);
    } steps[] = {{STEP_LOOK, look},     {STEP_LOCK, lock},     {STEP_TRY, try_stage}, {STEP_COMMIT, commit},
                 {STEP_TAKE, take_key}, {STEP_SEND, send_key}, {STEP_RETIRE, retire}, {STEP_HEARD, heard}};
    const char *name = json_text(call->request, "step");
    for (size_t i = 0; i < COUNT(steps); i++)
        if (text_is(steps[i].name, name))
            return steps[i].take(group, call);
    return FAIL(call->err, FAULT_FAILED, "its mqha does not know the step '%s'; upgrade it",
                text_printable(name).s);
}

json_t *steps_serve(const struct group *group, const json_t *request, struct error *err)
{
    json_auto_t *reply = must(json_object());
    return dispatch(group, &(struct call){NULL, request, reply, err}) ? json_incref(reply) : NULL;
}

static bool serve_step(const struct call *call)
{
    struct group group;
    return group_load(&group, call->err) && dispatch(&group, call);
}

static bool echo(const struct call *call)
{
    json_put_text(call->reply, "padding", json_text(call->request, "padding"));
    return true;
}

const struct request_handler ENCRYPTION_REQUESTS[] = {
    {REQUEST_ENCRYPTION, NO_QM, serve_step, NULL},
    {REQUEST_ECHO, NO_QM, echo, NULL},
    {0},
};
