#include "ha/check/subject.h"

#include <sys/param.h>

#include "base/clock.h"
#include "ha/service/handoff.h"
#include "ha/service/pid_files.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"

#define WRITE_EVERY_MS 900
#define DISK_IDLE_MS 1400

/* Brokers log each connection, so one is asked seldom, unless its clients are waiting. */
#define BROKER_EVERY_MS 10000
#define BROKER_IN_DOUBT_MS 1000

struct subject subject_of(const struct qm *qm)
{
    return (struct subject){.qm = *qm,
                            .backing = path_backing(qm),
                            .probers = {[PROBER_WRITE] = prober_of(probes_write_volume, true),
                                        [PROBER_DISK] = prober_of(probes_touch_disk, false),
                                        [PROBER_BROKER] = prober_of(probes_ask_broker, false)},
                            .clients = probes_no_clients(qm->port)};
}

static bool sample_device(struct meter *meter, const char *path)
{
    struct counters counters;
    bool exists = meter_read(device_number(path), &counters);
    if (exists)
        meter_add(meter, &counters, clock_now());
    else
        *meter = (struct meter){0};
    return exists;
}

/* The primary's own probe gives both disks a write each second, so a disk is touched only when those cease.
 */
static void sample_disk(struct subject *subject, const struct timing *timing, struct vitals *vitals)
{
    struct prober *prober = &subject->probers[PROBER_DISK];
    bool up = sample_device(&subject->drbd, path_device(&subject->qm).s);
    bool present = sample_device(&subject->disk, up ? subject->backing.s : "");
    bool idle = clock_now() - subject->disk.completed_at >= DISK_IDLE_MS;
    if (present && (idle || prober->took_ms >= timing->slow_ms / 2))
        prober_ask(prober, &subject->qm, 0);
    else
        prober_rest(prober);
    vitals->disk_ms = MAX(meter_wait_ms(&subject->disk), prober_wait_ms(prober));
    vitals->disk_busy = meter_writing(&subject->disk) || meter_reading(&subject->disk);
    vitals->drbd_ms = meter_wait_ms(&subject->drbd);
    vitals->volume_busy = meter_writing(&subject->drbd);
}

static enum broker_answer sample_broker(struct subject *subject, struct process serving)
{
    struct prober *prober = &subject->probers[PROBER_BROKER];
    if (serving.pid == 0)
        return BROKER_ABSENT;
    if (!process_same(serving, subject->broker)) {
        subject->broker = serving;
        prober->result = BROKER_ABSENT;
        prober->ended = 0;
    }
    /* Whoever started it has just heard it answer. */
    enum broker_answer answer = prober->result != BROKER_ABSENT ? prober->result : BROKER_ANSWERS;
    bool kept_waiting = subject->clients.unread && subject->clients.sent_ms >= BROKER_IN_DOUBT_MS;
    prober_ask(prober, &subject->qm,
               answer == BROKER_SILENT                    ? 0
               : answer != BROKER_ANSWERS || kept_waiting ? BROKER_IN_DOUBT_MS
                                                          : BROKER_EVERY_MS);
    return answer;
}

struct vitals subject_sample(struct subject *subject, const struct timing *timing)
{
    const struct qm *qm = &subject->qm;
    struct vitals vitals = {.known = true};
    sample_disk(subject, timing, &vitals);

    struct process process = {0};
    bool mounted = subject->drbd.sampled_at != 0 && filesystem_mounted(path_device(qm).s, path_mount(qm).s);
    enum service_state state = mounted ? service_state(qm, &process) : SERVICE_STOPPED;
    if (mounted)
        vitals.volume = filesystem_damaged(path_device(qm).s) ? VOLUME_DAMAGED
                        : handoff_lacks_room(qm)              ? VOLUME_FULL
                                                              : VOLUME_SOUND;
    vitals.broker = sample_broker(subject, state == SERVICE_SERVING ? process : (struct process){0});

    /* Without a broker the volume is about to be unmounted, and an open file would hold that up. */
    struct prober *writer = &subject->probers[PROBER_WRITE];
    /* A flush that a slow disk still has when the peer hangs up is stuck for ever; see core/stall.c. */
    bool leaving = vitals.disk_ms >= timing->slow_ms / 2 && mark_get(qm, MARK_RESIGNED) != 0;
    if (!leaving && state != SERVICE_STOPPED &&
        (state != SERVICE_STOPPING || subject->drbd.last.in_flight > 0))
        prober_ask(writer, qm, writer->took_ms >= timing->slow_ms ? 0 : WRITE_EVERY_MS);
    else
        prober_rest(writer);
    vitals.write_ms = prober_wait_ms(writer);
    return vitals;
}
