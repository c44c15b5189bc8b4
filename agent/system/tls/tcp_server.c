#include "system/tls/tcp_server.h"

#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/file.h"
#include "system/tls/link.h"
#include "system/tls/tcp.h"

void tcp_server_run(const struct tcp_server *service, struct error *err)
{
    int listener = tcp_listen(service->port, err);
    if (listener < 0)
        return;
    link_preload();
    sd_notify(0, "READY=1");

    for (int connections = 0;;) {
        char from[16];
        AUTO_CLOSE int fd = tcp_accept(listener, 5000, from);
        while (connections > 0 && waitpid(-1, NULL, WNOHANG) > 0)
            connections--;
        if (fd < 0 || connections == service->connection_max ||
            (service->admits != NULL && !service->admits(from)))
            continue;
        pid_t child = fork();
        if (child == 0) {
            close(listener);
            service->converse(fd, from);
            _exit(0);
        }
        connections += child > 0;
    }
}
