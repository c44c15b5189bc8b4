#include "ha/peer/requests.h"
#include "tests/unit/check.h"

static bool fail_without_a_reason(const struct call *call)
{
    (void)call;
    return false;
}

static const struct request_handler TABLE[] = {{"mute", NO_QM, fail_without_a_reason, NULL}, {0}};
static const struct request_handler *const TABLES[] = {TABLE, NULL};

TEST(a_handler_that_gives_no_reason_still_sends_an_error)
{
    json_auto_t *request = json_pack("{ss}", "operation", "mute");
    problem = (struct error){FAULT_DENIED, "from an earlier request"};
    CHECK_FAILS(requests_dispatch(TABLES, request, &problem), FAULT_FAILED, "the request 'mute' failed");
}

TEST(an_unknown_request_is_named)
{
    json_auto_t *request = json_pack("{ss}", "operation", "other");
    CHECK_FAILS(requests_dispatch(TABLES, request, &problem), FAULT_FAILED, "'other'; upgrade it");
}
