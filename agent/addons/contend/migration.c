#include "addons/contend/migration.h"

#include <string.h>
#include <sys/stat.h>

#include "addons/contend/board.h"
#include "addons/contend/enrolment.h"
#include "addons/contend/store.h"
#include "base/log.h"
#include "ha/service/config.h"
#include "system/broker/bundle.h"

/* An older contender keeps the members that it does not know, but goes on counting its writes. */
void migration_mark(json_t *member)
{
    json_put_int(member, "upgraded_at", json_int(member, "writes"));
}

static bool is_upgraded(const json_t *member)
{
    return json_int(member, "writes") > 0 && json_int(member, "upgraded_at") == json_int(member, "writes");
}

struct text migration_obstacle(const struct contender *contender, json_t *members)
{
    const char *directory = contender->directory.s;
    struct text data = store_path(directory, 0);
    if (contender->migrated)
        return (struct text){""};
    FOR_EACH_MEMBER (members, name, member)
        if (!is_upgraded(member))
            return text_of("%s last ran an older mqha; upgrade and restart it, or remove %s if it is gone",
                           name, board_member_path(directory, name).s);
    struct stat outer, inner;
    if (stat(directory, &outer) == 0 && lstat(data.s, &inner) == 0 &&
        (!S_ISDIR(inner.st_mode) || inner.st_dev != outer.st_dev))
        return text_of("%s is a link or a mount; stop every contender, and put the data itself there",
                       data.s);
    json_auto_t *setup = config_applied(&contender->qm, NULL);
    FOR_EACH_MEMBER (setup, name, bytes) {
        AUTO_FREE char *text = bundle_text(setup, name, NULL);
        if (text != NULL && strstr(text, data.s) != NULL)
            return text_of("%s names %s; write ${data} in its place, and apply that", name, data.s);
    }
    return (struct text){""};
}

bool migration_try(struct contender *contender, struct error *err)
{
    if (!enrolment_load(contender, err))
        return false;
    if (contender->migrated)
        return true;
    json_auto_t *members = board_members(contender->directory.s, err);
    if (members == NULL)
        return false;
    struct text obstacle = migration_obstacle(contender, members);
    if (obstacle.s[0] == '\0')
        return enrolment_record(contender, err);
    log_warning("%s is not migrated, so it cannot refuse a paused primary: %s", contender->directory.s,
                obstacle.s);
    return true;
}
