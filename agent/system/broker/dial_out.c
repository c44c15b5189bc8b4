#include "system/broker/dial_out.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"

#define DNS_PORT 53
#define OWN_PORTS 3

static int install_filter(void)
{
    const uint32_t address = offsetof(struct seccomp_data, args[4]);
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 6, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sendto, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, address),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, address + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return -1;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){COUNT(steps), steps});
}

static bool allowed(const struct seccomp_notif *call, const int own[OWN_PORTS])
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } to = {0};
    const __u64 *place = &call->data.args[call->data.nr == SYS_connect ? 1 : 4];
    size_t size = MIN((socklen_t)place[1], sizeof to);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the caller */
    struct iovec theirs = {(void *)(uintptr_t)place[0], size};
    if (process_vm_readv((pid_t)call->pid, &(struct iovec){&to, size}, 1, &theirs, 1, 0) != (ssize_t)size)
        return false;
    if (to.any.sa_family != AF_INET && to.any.sa_family != AF_INET6)
        return true;
    const struct in6_addr *six = &to.six.sin6_addr;
    bool loopback =
        to.any.sa_family == AF_INET
            ? ntohl(to.four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
            : IN6_IS_ADDR_LOOPBACK(six) || (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == IN_LOOPBACKNET);
    int port = ntohs(to.four.sin_port); /* both families have it in this place */
    for (int i = 0; i < OWN_PORTS; i++)
        if (loopback && port == own[i])
            return true;
    return port == DNS_PORT;
}

/* Until the broker has ended. It stays in the broker's process group, and so is also killed with that. */
static void judge_calls(int listener, int broker, const int own[OWN_PORTS])
{
    struct pollfd sources[] = {{.fd = listener, .events = POLLIN}, {.fd = broker, .events = POLLIN}};
    prctl(PR_SET_NAME, "mqha-dial-out");
    while ((poll(sources, COUNT(sources), -1) > 0 || errno == EINTR) && sources[1].revents == 0) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        struct seccomp_notif_resp verdict = {.id = call.id, .error = -ENETUNREACH};
        if (allowed(&call, own))
            verdict = (struct seccomp_notif_resp){.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &verdict);
    }
}

bool dial_out_block(const struct profile *profile, const struct values *values, struct error *err)
{
    const int own[OWN_PORTS] = {(int)text_int_or(values->of[VAR_PORT].s, 0),
                                (int)text_int_or(values->of[VAR_PRIVATE_PORT].s, 0), profile->helper_port};
    AUTO_CLOSE int broker = (int)syscall(SYS_pidfd_open, getpid(), 0);
    AUTO_CLOSE int listener = broker >= 0 ? install_filter() : -1;
    /* By way of a second child, since a broker may take the end of any child of its own for a crash. */
    pid_t child = listener >= 0 ? fork() : -1;
    if (child == 0) {
        pid_t judge = chdir("/") == 0 ? fork() : -1;
        if (judge == 0)
            judge_calls(listener, broker, own);
        _exit(judge < 0);
    }
    if (child < 0 || spawn_wait(child, SPAWN_DEADLINE_MS) != 0)
        return FAIL_ERRNO(err,
                          "cannot keep the broker from dialling out, as its file " DIAL_OUT_FILE " asks");
    fputs("the broker can open no connection while its configuration has the file " DIAL_OUT_FILE "\n",
          stderr);
    return true;
}
