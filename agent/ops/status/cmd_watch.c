#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "ops/status/cmd_status.h"
#include "ops/status/survey.h"
#include "state/definitions.h"
#include "state/journal/recent.h"

#define REFRESH_MS 1000
#define PIPE_COLUMNS 160

struct watch {
    const char *only;
    bool json;
    bool screen;
    bool keys; /* standard input is the terminal, and `normal` its settings */
    struct termios normal;
    struct recent recent;
    char *printed; /* the last state, without its time */
};

static void enter_screen(struct watch *watch)
{
    watch->keys = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &watch->normal) == 0;
    struct termios quiet = watch->normal;
    quiet.c_lflag &= ~(tcflag_t)(ECHO | ICANON);
    if (watch->keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    fputs("\033[?1049h\033[?25l", stdout);
}

static void leave_screen(const struct watch *watch)
{
    fputs("\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (watch->keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &watch->normal);
}

static void draw(const struct watch *watch, const struct health *health)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    const char *no_colour = getenv("NO_COLOR");
    /* The last column stays free: terminals disagree on where the cursor is after it. */
    struct screen_shape shape = {size.ws_col > 1 ? size.ws_col - 1 : 79,
                                 size.ws_row > 1 ? size.ws_row - 1 : 23,
                                 no_colour == NULL || no_colour[0] == '\0'};
    AUTO_FREE char *text = screen_draw(health, watch->recent.notices, watch->only, shape);
    printf("\033[H%.*s\033[K", shape.columns,
           text_of("mqha on %s, %s%s", text_printable(survey_host().s).s, clock_local(clock_wall()).s,
                   watch->keys ? "; q ends" : "")
               .s);
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n")) != NULL && rest != NULL;)
        printf("\r\n%s\033[K", line);
    fputs("\033[J", stdout);
}

/* Leaves out the time, which always changes. */
static char *as_json(const struct health *health, const char *only)
{
    json_auto_t *json = survey_to_json(health, 0);
    json_t *qms = json_object_get(json, "qms");
    json_object_del(json, "time");
    if (only != NULL)
        json_object_set_new(json, "qms", json_pack("{sO*}", only, json_object_get(qms, only)));
    return must(json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(6)));
}

static void print_if_changed(struct watch *watch, const struct health *health)
{
    struct text time = clock_iso(clock_wall());
    char *state = watch->json ? as_json(health, watch->only)
                              : screen_draw(health, watch->recent.notices, watch->only,
                                            (struct screen_shape){.columns = PIPE_COLUMNS});
    if (!text_is(state, watch->printed) && watch->json)
        printf("{\"time\":\"%s\",%s\n", time.s, state + 1);
    else if (!text_is(state, watch->printed))
        printf("--- %s\n%s\n", time.s, state);
    free(watch->printed);
    watch->printed = state;
}

/* Waits until the next refresh. False when it is time to end. */
static bool rest(struct watch *watch, int signals)
{
    struct pollfd waits[] = {{.fd = signals, .events = POLLIN},
                             {.fd = STDOUT_FILENO},
                             {.fd = watch->keys ? STDIN_FILENO : -1, .events = POLLIN}};
    struct signalfd_siginfo heard;
    char key;
    for (int64_t due = clock_now() + REFRESH_MS; poll(waits, COUNT(waits), clock_left(due)) > 0;) {
        if (waits[1].revents != 0)
            return false;
        if (waits[0].revents != 0 && read(signals, &heard, sizeof heard) == sizeof heard) {
            if (heard.ssi_signo == SIGTSTP) {
                leave_screen(watch);
                raise(SIGSTOP);
                enter_screen(watch);
            }
            return heard.ssi_signo == SIGWINCH || heard.ssi_signo == SIGTSTP;
        }
        if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
            return false;
    }
    return true;
}

/* The signals that must first restore the screen, or that redraw it. */
static int catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    int fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

bool watch_status(const char *only, bool json, struct error *err)
{
    if (only != NULL && !definition_find(only, &(struct qm){0}, err))
        return false;
    struct watch watch = {only, json,
                          .screen = !json && isatty(STDOUT_FILENO) && !text_is(getenv("TERM"), "dumb")};
    AUTO_CLOSE int signals = watch.screen ? catch_signals() : -1;
    if (watch.screen)
        enter_screen(&watch);
    bool written;
    do {
        AUTO_HEALTH struct health health = survey_take();
        recent_update(&watch.recent, JOURNAL_DIR, JOURNALS_DIR);
        if (watch.screen)
            draw(&watch, &health);
        else
            print_if_changed(&watch, &health);
        written = fflush(stdout) == 0 || errno == EPIPE || FAIL_ERRNO(err, "cannot write the status");
    } while (!ferror(stdout) && rest(&watch, signals));
    if (watch.screen)
        leave_screen(&watch);
    recent_free(&watch.recent);
    free(watch.printed);
    return written;
}
