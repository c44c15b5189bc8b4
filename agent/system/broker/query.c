#include "system/broker/query.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/spawn.h"
#include "system/broker/probe.h"
#include "system/broker/tool.h"

#define QUOTED_MAX 200

/* Its end, on one line. A tool may repeat its input. */
static struct text quote(char *said, const struct values *values)
{
    const char *const secrets[] = {values->of[VAR_PASSWORD].s, values->of[VAR_OLD_PASSWORD].s};
    for (size_t i = 0; i < COUNT(secrets); i++)
        for (char *at = said; secrets[i][0] != '\0' && (at = strstr(at, secrets[i])) != NULL;
             at += strlen(secrets[i]))
            memset(at, '*', strlen(secrets[i]));
    for (char *c = said; *c != '\0'; c++)
        *c = (char)(*c < ' ' || *c > '~' ? ' ' : *c);
    said = text_trim(said);
    return text_of("%s", said + (strlen(said) > QUOTED_MAX ? strlen(said) - QUOTED_MAX : 0));
}

static char *ask_tool(const struct query *query, const struct launch *launch, bool tls, struct error *err)
{
    AUTO_FREE char *input = must(pattern_expand(query->input, &launch->values, EXPAND_PLAIN, NULL, NULL));
    SPAWN_STREAMS(streams);
    pid_t child = spawn_streams_open(&streams, input) ? fork() : -1;
    if (child < 0)
        return FAIL_ERRNO_NULL(err, "cannot ask the broker");
    if (child == 0) {
        struct error why = {.text = "cannot start it"};
        if (setsid() >= 0 && dup2(streams.in, STDIN_FILENO) >= 0 && dup2(streams.out, STDOUT_FILENO) >= 0 &&
            dup2(streams.errors, STDERR_FILENO) >= 0)
            tool_exec_line(launch, tls, query->command, &why);
        dprintf(streams.errors, "%s", why.text);
        _exit(1);
    }
    int status = spawn_wait(child, QUERY_WAIT_MS);
    struct text tool = text_of("%.*s", (int)strcspn(query->command, " \t"), query->command);
    if (status < 0) {
        kill(-child, SIGKILL);
        return FAIL_NULL(err, FAULT_TIMEOUT, "%s did not finish within %d s", tool.s, QUERY_WAIT_MS / 1000);
    }
    AUTO_FREE char *said = spawn_read_back(streams.out, tool.s, err);
    AUTO_FREE char *complaint = said != NULL ? spawn_read_back(streams.errors, tool.s, err) : NULL;
    if (complaint == NULL)
        return NULL;
    if (status == 0 && strstr(said, query->expect) != NULL)
        return must(strdup(said));
    bool refused = query->refused[0] != '\0' &&
                   (strstr(said, query->refused) != NULL || strstr(complaint, query->refused) != NULL);
    return FAIL_NULL(err, refused ? FAULT_DENIED : FAULT_FAILED, "%s failed: %s", tool.s,
                     quote(complaint[0] != '\0' ? complaint : said, &launch->values).s);
}

char *query_ask(const struct query *query, const struct launch *launch, bool tls, struct error *err)
{
    if (query->command[0] != '\0')
        return ask_tool(query, launch, tls, err);
    /* Escapes say where the protocol's lines end. */
    AUTO_FREE char *send = must(strdup(query->input));
    char *to = send;
    for (const char *from = query->input; *from != '\0'; from++)
        if (*from != '\n')
            *to++ = *from;
    *to = '\0';
    char *reply = NULL;
    enum probe_verdict verdict = probe_exchange(
        &(struct exchange){send, query->expect, query->refused, &launch->values,
                           (int)text_int_or(launch->values.of[VAR_PORT].s, 0), QUERY_WAIT_MS, tls},
        &reply);
    if (verdict == EXCHANGE_EXPECTED)
        return reply;
    AUTO_FREE char *other = reply;
    struct text said = quote(other, &launch->values);
    if (verdict == EXCHANGE_REFUSED)
        return FAIL_NULL(err, FAULT_DENIED, "the broker refuses mqha's login");
    return FAIL_NULL(err, FAULT_FAILED, "the broker gave %s%s",
                     said.s[0] != '\0' ? "another answer: " : "no answer", said.s);
}
