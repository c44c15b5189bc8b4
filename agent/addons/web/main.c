/* mqha-web: the status page, the metrics and the health routes. It changes nothing and needs no privilege. */
#include <limits.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>

#include "addons/web/reference.h"
#include "addons/web/routes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "state/settings.h"

static struct http *start(struct routes *routes, struct error *err)
{
    struct settings settings;
    struct site site;
    if (!settings_read(SETTINGS_FILE, &settings, err))
        return NULL;
    if (!listen_parse(settings.web_listen.s, settings.web_hosts.s, &site, err))
        return FAIL_NULL(err, err->kind, SETTINGS_FILE ": %s", err->text);
    return http_open(&site, routes_answer, routes, err);
}

int main(int argc, char **argv)
{
    static struct routes routes;
    if (argc == 3 && text_is(argv[1], "--reference"))
        return reference_of_web(argv[2]);
    spawn_prepare_process();
    log_open("mqha-web");
    struct error err = {FAULT_USAGE, "it takes no arguments; its settings are under [web] in " SETTINGS_FILE};
    struct http *http = argc == 1 ? start(&routes, &err) : NULL;
    if (http == NULL) {
        fprintf(stderr, "mqha-web: %s\n", err.text);
        return (int)err.kind;
    }
    sd_notify(0, "READY=1");
    for (;;)
        http_step(http, clock_now, INT_MAX);
}
