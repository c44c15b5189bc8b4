#include "base/oid.h"

#include <assert.h>
#include <string.h>

bool oid_parse_root(const char *text, struct object_id *root, struct error *err)
{
    const char *rest = text[0] == '\0' ? SNMP_DEFAULT_ROOT : text + (text[0] == '.');
    bool valid = text_starts(rest, ENTERPRISES ".");
    *root = (struct object_id){0};
    for (bool more = true; valid && more;) {
        size_t digits = strspn(rest, "0123456789");
        int64_t arc = 0;
        more = rest[digits] == '.';
        valid = (more || rest[digits] == '\0') && digits <= 10 && root->length < ROOT_LENGTH_MAX &&
                text_to_int(text_of("%.*s", (int)digits, rest).s, 0, INT32_MAX, &arc);
        *root = oid_child(*root, (uint32_t)arc);
        rest += digits + more;
    }
    return valid || FAIL(err, FAULT_USAGE,
                         "'%s' is not an enterprise's OID; write " ENTERPRISES
                         " and up to %d more numbers, such as " SNMP_DEFAULT_ROOT,
                         text_printable(text).s, ROOT_LENGTH_MAX - ENTERPRISES_LENGTH);
}

struct object_id oid_child(struct object_id parent, uint32_t arc)
{
    assert(parent.length < COUNT(parent.arcs));
    parent.arcs[parent.length++] = arc;
    return parent;
}

int oid_compare(const struct object_id *a, const struct object_id *b)
{
    for (size_t i = 0; i < a->length && i < b->length; i++)
        if (a->arcs[i] != b->arcs[i])
            return a->arcs[i] < b->arcs[i] ? -1 : 1;
    return (a->length > b->length) - (a->length < b->length);
}

struct text oid_text(const struct object_id *id)
{
    struct text text = {""};
    for (size_t i = 0; i < id->length; i++)
        TEXT_APPEND(text.s, "%s%u", i > 0 ? "." : "", id->arcs[i]);
    return text;
}
