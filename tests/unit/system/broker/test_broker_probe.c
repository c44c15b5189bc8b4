/* Against a server on loopback that says one thing. */
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "system/broker/probe.h"
#include "tests/unit/check.h"

#define WAIT_MS 20000

static enum probe_answer answer_to(const char *broker, const char *reply)
{
    static struct profile profile;
    static const struct values values;
    CHECK_OK(
        profile_read(source_path(text_of("packaging/profiles/%s.profile", broker).s).s, &profile, &problem));
    struct sockaddr_in here = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&here, sizeof here) == 0 && listen(listener, 1) == 0 &&
          getsockname(listener, (struct sockaddr *)&here, &(socklen_t){sizeof here}) == 0);
    pid_t server = fork();
    if (server == 0) {
        char request[256];
        int fd = accept(listener, NULL, NULL);
        _exit(read(fd, request, sizeof request) <= 0 || !file_write_all(fd, reply, strlen(reply)));
    }
    bool tls = false;
    enum probe_answer answer =
        probe_ask(&(struct probe){&profile, &values, ntohs(here.sin_port), WAIT_MS, WAIT_MS, NULL}, &tls);
    CHECK_INT(spawn_wait(server, WAIT_MS), 0);
    return answer;
}

TEST(a_broker_with_too_many_clients_is_told_from_one_that_refuses_the_login)
{
    CHECK_INT(answer_to("valkey", "-ERR max number of clients reached\r\n"), PROBE_FULL);
    CHECK_INT(answer_to("valkey", "-NOAUTH Authentication required.\r\n"), PROBE_READY);
    CHECK_INT(answer_to("valkey", "-LOADING\r\n"), PROBE_NOT_READY);
    CHECK_INT(answer_to("nats", "INFO {}\r\n-ERR 'maximum connections exceeded'\r\n"), PROBE_FULL);
    CHECK_INT(answer_to("nats", "INFO {}\r\n-ERR 'Authorization Violation'\r\n"), PROBE_READY);
}
