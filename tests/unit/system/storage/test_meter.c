#include "system/storage/meter.h"
#include "tests/unit/check.h"

static void sample(struct meter *meter, struct counters counters)
{
    meter_add(meter, &counters, meter->sampled_at + 500);
}

TEST(requests_that_do_not_complete_wait_from_their_first_sample)
{
    struct meter meter = {0};
    sample(&meter, (struct counters){.writes = 10, .write_ms = 10});
    for (int samples = 0; samples < 5; samples++) {
        sample(&meter, (struct counters){.writes = 10, .write_ms = 10, .in_flight = 1});
        CHECK_INT(meter_wait_ms(&meter), 500 * samples);
    }
    sample(&meter, (struct counters){.writes = 11, .write_ms = 2510});
    CHECK_INT(meter_wait_ms(&meter), 2500);
    sample(&meter, (struct counters){.writes = 13, .write_ms = 2514});
    CHECK_INT(meter_wait_ms(&meter), 2);
}

TEST(a_slow_write_is_forgotten_on_an_idle_device_and_a_counter_may_wrap)
{
    struct meter meter = {0};
    sample(&meter, (struct counters){.writes = 1, .write_ms = UINT32_MAX - 99});
    for (int samples = 0; samples < 5; samples++) {
        sample(&meter, (struct counters){.writes = 2, .write_ms = 700});
        CHECK_INT(meter_wait_ms(&meter), samples < 4 ? 800 : 0);
    }
    sample(&meter, (struct counters){.writes = 1, .write_ms = 1}); /* the device was made anew */
    CHECK_INT(meter_wait_ms(&meter), 0);
}

TEST(a_device_is_busy_by_bytes_by_writes_or_by_a_queue_that_drains)
{
    const struct {
        struct counters second;
        bool writing, reading;
    } rows[] = {
        {{.writes = 3, .sectors_written = 24, .in_flight = 900}, false, false},
        {{.writes = 1, .sectors_written = 1024, .in_flight = 900}, true, false},
        {{.writes = 25, .sectors_written = 200, .in_flight = 900}, true, false},
        {{.in_flight = 800}, true, false},
        {{.sectors_read = 1024, .in_flight = 900}, false, true},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("row %zu", i);
        struct meter meter = {0};
        sample(&meter, (struct counters){.in_flight = 900});
        sample(&meter, rows[i].second);
        CHECK(meter_writing(&meter) == rows[i].writing && meter_reading(&meter) == rows[i].reading);
        sample(&meter, rows[i].second);
        sample(&meter, rows[i].second);
        CHECK(!meter_writing(&meter) && !meter_reading(&meter));
    }
}
