#include "base/file.h"
#include "programs/cli/session.h"
#include "programs/peer/requests.h"
#include "tests/unit/check.h"

static int longest_wait_ms;

/* Another command holds the lock, and ends if it is waited for. */
static bool try_busy_lock(struct session *session, enum side side, int wait_ms, struct error *err)
{
    (void)session;
    (void)side;
    longest_wait_ms = wait_ms > longest_wait_ms ? wait_ms : longest_wait_ms;
    return wait_ms >= COMMAND_LOCK_WAIT_MS || FAIL(err, FAULT_TIMEOUT, "it is taken");
}

static bool try_over_broken_link(struct session *session, enum side side, int wait_ms, struct error *err)
{
    (void)session;
    (void)side;
    (void)wait_ms;
    return FAIL(err, FAULT_UNAVAILABLE, "the link is broken");
}

TEST(a_command_that_holds_the_second_lock_never_waits_for_the_first)
{
    static const struct {
        int node;
        bool holds_own;
        enum side wanted;
        bool waits;
    } rows[] = {
        {1, false, SELF, true}, {1, true, PEER, true},  {2, false, PEER, true},
        {2, false, SELF, true}, {2, true, PEER, false},
    };
    AUTO_CLOSE int own = file_lock("./command.lock", 0, NULL);
    REQUIRE(CHECK(own >= 0));
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        struct session session = {
            .group.self.id = rows[i].node, .peer = (struct link *)&own, .lock = rows[i].holds_own ? own : -1};
        longest_wait_ms = 0;
        CHECK_OK(session_lock(&session, rows[i].wanted, try_busy_lock, &problem));
        CHECK_INT(longest_wait_ms >= COMMAND_LOCK_WAIT_MS, rows[i].waits);
        CHECK_INT(session.lock, rows[i].holds_own ? own : -1);
        CHECK_FAILS(session_lock(&session, rows[i].wanted, try_over_broken_link, &problem), FAULT_UNAVAILABLE,
                    "broken");
    }
}
