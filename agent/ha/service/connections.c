#include "ha/service/connections.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ha/service/addresses.h"
#include "state/paths.h"
#include "system/net/reset.h"

struct survey {
    json_t *by_id;
    json_t *by_address; /* the same arrays */
};

static void note_address(void *context, const char *id, const struct endpoint *address)
{
    const struct survey *survey = context;
    if (json_object_get(survey->by_id, id) == NULL)
        json_object_set_new(survey->by_id, id, json_array());
    json_object_set(survey->by_address, address->address, json_object_get(survey->by_id, id));
}

static void note_socket(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    (void)activity;
    const struct survey *survey = context;
    json_t *list = json_object_get(survey->by_address, ip_text(&ends->local).s);
    if (list != NULL && json_array_size(list) < CLIENTS_MAX && !ip_equal(&ends->remote, &ends->local))
        json_array_append_new(list, json_string(tcp_ends_text(ends).s));
}

json_t *connections_survey(struct error *err)
{
    json_auto_t *by_id = must(json_object());
    json_auto_t *by_address = must(json_object());
    struct survey survey = {by_id, by_address};
    addresses_each(note_address, &survey);
    return json_object_size(by_id) == 0 || sockets_each(note_socket, &survey, err) ? json_incref(by_id)
                                                                                   : NULL;
}

static struct text file_of(const struct qm *qm, enum side side)
{
    return path_runtime(qm, side == SELF ? "clients" : "peer-clients");
}

bool connections_store(const struct qm *qm, enum side side, json_t *connections, struct error *err)
{
    if (!json_is_array(connections) || json_array_size(connections) > CLIENTS_MAX)
        return FAIL(err, FAULT_USAGE, "a list of at most %d connections was expected", CLIENTS_MAX);
    json_auto_t *object = must(json_pack("{sO}", "connections", connections));
    return json_write_file(file_of(qm, side).s, object, 0600, err);
}

bool connections_forget(const struct qm *qm, struct error *err)
{
    return file_remove(file_of(qm, SELF).s, err) && file_remove(file_of(qm, PEER).s, err);
}

json_t *connections_load(const struct qm *qm)
{
    json_t *connections = must(json_array());
    for (int side = PEER; side >= SELF; side--) {
        json_auto_t *object = json_read_file(file_of(qm, side).s, NULL);
        json_array_extend(connections, json_object_get(object, "connections"));
    }
    return connections;
}

void connections_reset(const json_t *connections)
{
    /* Linux answers one such packet in 500 ms. The later rounds follow a repeated announcement. */
    static const int pauses_ms[] = {0, 550, 650, 1100, 2000};
    if (json_array_size(connections) == 0 || spawn_detach(-1) != 0)
        return;
    struct tcp_ends *all = must(calloc(json_array_size(connections), sizeof *all));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(connections); i++)
        count += tcp_ends_parse(json_string_value(json_array_get(connections, i)), &all[count]);
    for (size_t i = 0; i < COUNT(pauses_ms); i++) {
        clock_sleep(pauses_ms[i]);
        reset_provoke(all, count);
    }
    _exit(0);
}
