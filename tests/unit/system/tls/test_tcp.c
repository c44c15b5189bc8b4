#include <arpa/inet.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "system/tls/tcp.h"
#include "tests/unit/check.h"

/* By the last byte of a loopback address, the error that connect gives for it; 0 for the kernel's own answer.
 */
static int errors[3];

/* Takes the place of the C library's in this program. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    const struct sockaddr_in *to = address.__sockaddr_in__;
    uint32_t host = to->sin_family == AF_INET ? ntohl(to->sin_addr.s_addr) - (INADDR_LOOPBACK - 1) : 0;
    if (host >= COUNT(errors) || errors[host] == 0)
        return (int)syscall(SYS_connect, fd, to, size);
    errno = errors[host];
    return -1;
}

TEST(only_an_unreachable_machine_is_silent)
{
    static const int rows[][3] = {
        {ENETUNREACH, EHOSTUNREACH, ETIMEDOUT},
        {EINVAL, ENETDOWN, ETIMEDOUT},
        {ENOBUFS, ENOBUFS, ENOBUFS},
        {ENETUNREACH, EADDRNOTAVAIL, EADDRNOTAVAIL},
        {EACCES, ENETUNREACH, EACCES},
        {ECONNREFUSED, ENOMEM, ECONNREFUSED},
        {ENOMEM, ECONNREFUSED, ECONNREFUSED},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("row %zu", i);
        errors[1] = rows[i][0];
        errors[2] = rows[i][1];
        int fd = tcp_dial((const char *const[]){"127.0.0.1", "127.0.0.2"}, 2, 1, 100);
        int cause = errno;
        errors[1] = errors[2] = 0;
        CHECK_INT(fd, -1);
        CHECK_INT(cause, rows[i][2]);
    }
}
