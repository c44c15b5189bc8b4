#include "state/group_file.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(a_huge_node_id_does_not_wrap_around)
{
    struct member member;
    json_auto_t *object = member_to_json(&GROUP.self, 2);
    CHECK_INT(member_from_json(object, &member, &problem), 2);
    json_put_int(object, "id", (INT64_C(1) << 32) + 1);
    CHECK_FAILS(member_from_json(object, &member, &problem), FAULT_FAILED, "damaged");
}
