#include "programs/cli/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "programs/cli/command.h"

/* The request is one packet of words that each end in NUL. Each packet of the answer starts with the number
 * of a standard stream, and the last has 0 and the exit code. */
#define PACKET_MAX 4096
#define REQUEST_WAIT_MS 5000
#define END_WAIT_MS 5000

bool proxy_is_serving(void)
{
    return getenv(PROXY_VARIABLE) != NULL;
}

int proxy_connect(void)
{
    static const struct sockaddr_un address = {AF_UNIX, PROXY_SOCKET};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        file_close(&fd);
    return fd;
}

int proxy_ask(int socket, const char *program, const char *command, int argc, char *const *argv,
              struct error *err)
{
    char packet[PACKET_MAX];
    bool fits = TEXT_FORMAT(packet, "%s %s", program, command);
    size_t size = strlen(packet) + 1;
    for (char *blank = packet; (blank = strchr(blank, ' ')) != NULL;)
        *blank++ = '\0';
    for (int i = 0; fits && i < argc; i++) {
        fits = size < sizeof packet && text_format(packet + size, sizeof packet - size, "%s", argv[i]);
        size += strlen(argv[i]) + 1;
    }
    if (!fits) {
        error_set(err, FAULT_USAGE, "the arguments are longer than the limit of %d bytes", PACKET_MAX);
        return -1;
    }
    send(socket, packet, size, MSG_NOSIGNAL);
    for (ssize_t got; (got = recv(socket, packet, sizeof packet, 0)) > 1;) {
        if (packet[0] == 0)
            return (unsigned char)packet[1];
        if (!file_write_all(packet[0] == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO, packet + 1,
                            (size_t)got - 1))
            return FAULT_FAILED;
    }
    error_set(err, FAULT_UNAVAILABLE, "the report service hung up; see 'journalctl -u \"mqha-reports@*\"'");
    return -1;
}

/* True once both streams have ended, and false if the user has gone. */
static bool relay(int socket, int output, int errors)
{
    struct pollfd sources[] = {{socket, POLLIN, 0}, {output, POLLIN, 0}, {errors, POLLIN, 0}};
    while (sources[STDOUT_FILENO].fd >= 0 || sources[STDERR_FILENO].fd >= 0) {
        if ((poll(sources, COUNT(sources), -1) < 0 && errno != EINTR) || sources[0].revents != 0)
            return false;
        for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
            char packet[PACKET_MAX] = {(char)stream};
            if (sources[stream].revents == 0)
                continue;
            ssize_t got = read(sources[stream].fd, packet + 1, sizeof packet - 1);
            if (got <= 0)
                sources[stream].fd = -1;
            else if (send(socket, packet, (size_t)got + 1, MSG_NOSIGNAL) < 0)
                return false;
        }
    }
    return true;
}

bool proxy_serve(int socket, const char *directory, struct error *err)
{
    char packet[PACKET_MAX];
    const char *argv[WORDS_MAX + 1] = {NULL};
    ssize_t size = poll(&(struct pollfd){socket, POLLIN, 0}, 1, REQUEST_WAIT_MS) == 1
                       ? recv(socket, packet, sizeof packet, 0)
                       : 0;
    if (size <= 0 || packet[size - 1] != '\0' || (!text_is(packet, "mqha") && !text_is(packet, "mqcli")))
        return FAIL(err, FAULT_USAGE, "that is no request for a report");
    int count = 0;
    for (const char *word = packet; word < packet + size; word += strlen(word) + 1) {
        if (count == WORDS_MAX)
            return FAIL(err, FAULT_USAGE, "a command has at most %d words", WORDS_MAX);
        argv[count++] = word;
    }
    struct text program = text_of("%s/%s", directory, packet);
    argv[0] = program.s;

    int output[2], errors[2];
    if (setenv(PROXY_VARIABLE, "1", 1) != 0 || pipe2(output, O_CLOEXEC) != 0 || pipe2(errors, O_CLOEXEC) != 0)
        return FAIL_ERRNO(err, "cannot prepare a report");
    pid_t child = spawn_start(argv, -1, output[1], errors[1], err);
    close(output[1]);
    close(errors[1]);
    if (child < 0)
        return false;
    if (!relay(socket, output[0], errors[0]))
        kill(child, SIGTERM);
    int status = spawn_wait(child, END_WAIT_MS);
    send(socket, (char[]){0, (char)(status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : FAULT_FAILED)},
         2, MSG_NOSIGNAL);
    return true;
}
