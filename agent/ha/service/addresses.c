#include "ha/service/addresses.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/net/address.h"
#include "system/net/interfaces.h"
#include "system/net/presence.h"

struct held {
    int count;
    struct endpoint addresses[2 * QM_ADDRESS_MAX];
};

static struct held read_record(const char *path)
{
    struct held held;
    AUTO_FREE char *text = file_read(path, NULL);
    endpoints_parse(text, held.addresses, COUNT(held.addresses), &held.count, NULL);
    return held;
}

static struct held load(const struct qm *qm)
{
    return read_record(path_runtime(qm, "addresses").s);
}

void addresses_each(addresses_fn *visit, void *context)
{
    glob_t records;
    if (glob(text_of("%s/*.addresses", tenancy_runtime()).s, GLOB_NOSORT, NULL, &records) != 0)
        return;
    for (size_t i = 0; i < records.gl_pathc; i++) {
        struct held held = read_record(records.gl_pathv[i]);
        const char *name = strrchr(records.gl_pathv[i], '/') + 1;
        for (int each = 0; each < held.count; each++)
            visit(context, text_of("%.*s", (int)strcspn(name, "."), name).s, &held.addresses[each]);
    }
    globfree(&records);
}

static bool among(const struct endpoint *one, const struct endpoint *addresses, int count)
{
    for (int i = 0; i < count; i++)
        if (text_is(addresses[i].address, one->address) && text_is(addresses[i].interface, one->interface))
            return true;
    return false;
}

static void announce_held(const struct qm *qm)
{
    struct held held = load(qm);
    for (int i = 0; i < held.count; i++)
        if (interface_has_address(held.addresses[i].interface, held.addresses[i].address))
            presence_announce(&held.addresses[i]);
}

/* A neighbour ignores an announcement that follows its last update within a second. */
static void announce_later(const struct qm *qm)
{
    static const int pauses_ms[] = {200, 900, 1100, 2000};
    if (spawn_detach(-1) != 0)
        return;
    for (size_t i = 0; i < COUNT(pauses_ms); i++) {
        clock_sleep(pauses_ms[i]);
        announce_held(qm);
    }
    _exit(0);
}

bool addresses_announce(const struct qm *qm, struct error *err)
{
    (void)err;
    announce_held(qm);
    announce_later(qm);
    return true;
}

/* On a pair, an interface that has yet to come is like one without a cable: mqhad moves the queue manager if
 * that helps, and adds the address when it can. */
static bool raise_address(const struct qm *qm, const struct endpoint *address, struct error *err)
{
    if (!address_add(address, err))
        return qm->replicated && !interface_exists(address->interface);
    presence_announce(address);
    return true;
}

static bool apply_record(const struct qm *qm, bool muted, struct error *err)
{
    struct held held = load(qm);
    bool done = true;
    for (int i = 0; i < held.count; i++)
        done =
            (muted ? address_remove(&held.addresses[i], err) : raise_address(qm, &held.addresses[i], err)) &&
            done;
    return done;
}

bool addresses_refresh(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_ADDRESSES, err);
    return lock >= 0 && apply_record(qm, mark_get(qm, MARK_MUTED) != 0, err);
}

bool addresses_mute(const struct qm *qm, bool muted, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_ADDRESSES, err);
    if ((lock < 0 && !muted) || !apply_record(qm, muted, err) || lock < 0)
        return false;
    if (!muted)
        announce_later(qm);
    return true;
}

void addresses_expire(const struct qm *qm, int seconds)
{
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_ADDRESSES, 0, NULL);
    struct held held = load(qm);
    for (int i = 0; lock >= 0 && i < held.count; i++)
        address_expire(&held.addresses[i], seconds);
}

bool addresses_set(const struct qm *qm, const struct endpoint *addresses, int count, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_ADDRESSES, err);
    if (lock < 0) {
        if (count == 0)
            apply_record(qm, true, NULL);
        return false;
    }
    struct held before = load(qm);
    for (int i = 0; i < before.count; i++)
        if (!among(&before.addresses[i], addresses, count) && !address_remove(&before.addresses[i], err))
            return false;
    struct text record = path_runtime(qm, "addresses");
    if (count == 0)
        return file_remove(record.s, err);
    if (!file_write(record.s, endpoints_text(addresses, count).s, 0644, err) ||
        !apply_record(qm, mark_get(qm, MARK_MUTED) != 0, err))
        return false;
    announce_later(qm);
    return true;
}
