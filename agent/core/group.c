#include "core/group.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

const char *group_node_name(const struct group *group, int id)
{
    return id == group->self.id ? group->self.name : id == group->peer.id ? group->peer.name : "";
}

static bool answers_to(const struct member *member, const char *name)
{
    size_t host = strcspn(member->name, ".");
    return strcasecmp(member->name, name) == 0 ||
           (strlen(name) == host && strncasecmp(member->name, name, host) == 0);
}

bool group_find_node(const struct group *group, const char *name, int *id, struct error *err)
{
    bool self = answers_to(&group->self, name);
    if (self == answers_to(&group->peer, name))
        return FAIL(err, FAULT_NOT_FOUND, "'%s' does not name one node of this group; give %s or %s",
                    text_printable(name).s, group->self.name, group->peer.name);
    *id = self ? group->self.id : group->peer.id;
    return true;
}

bool group_check_secret(const char *secret, struct error *err)
{
    static const char *const common[] = {"password", "passw0rd", "qwerty", "changeme", "letmein"};

    size_t length = strlen(secret);
    if (length > SECRET_MAX)
        return FAIL(err, FAULT_USAGE, "the secret is longer than the limit of %d characters", SECRET_MAX);

    /* A character that repeats its neighbour or counts on from it adds nothing, nor does a well-known word.
     */
    bool seen[256] = {false};
    int distinct = 0;
    int useful = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)secret[i];
        distinct += !seen[c];
        seen[c] = true;
        useful += i == 0 || abs(c - (unsigned char)secret[i - 1]) > 1;
    }
    for (size_t i = 0; i < COUNT(common); i++)
        if (strcasestr(secret, common[i]) != NULL)
            useful -= (int)strlen(common[i]) - 1;
    if (length < SECRET_MIN || distinct < 8 || useful < 8)
        return FAIL(
            err, FAULT_USAGE,
            "the secret is too weak; use at least %d varied characters, or let 'mqha prepare' make one",
            SECRET_MIN);
    return true;
}
