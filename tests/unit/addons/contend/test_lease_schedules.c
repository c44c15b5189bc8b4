/* The lease and its guard on four simulated machines and one server, under seeded faults. The world restates
 * holder.c and guard.c, and must change with them. LEASE_SEED=n tries that seed alone. */
#include <stdlib.h>

#include "addons/contend/lease.h"
#include "tests/fuzz/property.h"
#include "tests/unit/check.h"

#define SCHEDULES 400
#define MACHINES 4
#define FILES_MAX 64
#define TICK_MS 50
#define STORMY_MS 120000
#define CALM_MS 120000
#define SERVER_LEASE_MS 3000
#define NOBODY (-1)

enum flaw {
    SOUND,
    NO_BACKSTOP,
    NO_WAIT,
    NO_CHECK_OF_THE_NAME,
    NO_CHECK_OF_THE_EPOCH,
    NO_CHECK_OF_THE_STAMP,
    FLAWS
};

/* Any stall can fall between two of these. */
enum stage {
    TO_LOCK,
    TO_READ,
    TO_WRITE,
    TO_REPORT,
};

struct machine {
    int64_t offset; /* of its clock, which also runs fast or slow */
    int per_mille;
    int64_t off_until, cut_until, holder_stalled_until, guard_stalled_until;
    bool in_term, broker, asked_to_leave;
    struct lease lease;
    struct lease_guard guard;
    struct lease_look look;
    enum stage stage;
    int64_t next;
    int file; /* that it believes it has locked */
    char ended[LEASE_TOKEN_SIZE];
    int64_t member_epoch;
    char member_ended[LEASE_TOKEN_SIZE];
    bool late_writes; /* its dead broker's, which have not reached the server */
    int data;         /* the copy of the files that they go to */
};

struct world {
    enum flaw flaw;
    uint64_t random;
    int64_t now, server_down_until, handover_epoch;
    int handover_to, terms, files, data, takeovers;
    struct {
        int holder;
        struct lease_record record;
    } file[FILES_MAX]; /* the last has the name */
    struct lease_record backup;
    struct machine machines[MACHINES];
    const char *violation;
};

static int64_t clock_of(const struct world *world, const struct machine *machine)
{
    return machine->offset + world->now * machine->per_mille / 1000;
}

static int number_of(const struct world *world, const struct machine *machine)
{
    return (int)(machine - world->machines);
}

static void unlock(struct world *world, struct machine *machine)
{
    for (int i = 0; i < world->files; i++)
        if (world->file[i].holder == number_of(world, machine))
            world->file[i].holder = NOBODY;
    machine->file = NOBODY;
}

static bool reaches_server(const struct world *world, const struct machine *machine)
{
    return world->now >= machine->cut_until && world->now >= world->server_down_until;
}

static void end_term(struct world *world, struct machine *machine)
{
    machine->late_writes = machine->late_writes || (machine->broker && !reaches_server(world, machine));
    machine->broker = machine->in_term = false;
    if (machine->guard.armed)
        TEXT_COPY(machine->ended, machine->lease.own.token);
    machine->guard.armed = false;
    if (reaches_server(world, machine))
        unlock(world, machine);
}

static void begin_term(struct world *world, struct machine *machine)
{
    int number = number_of(world, machine);
    struct lease_record own = {.interval_ms = 500 + 100 * number, .deadline_ms = 4000 + 1500 * number};
    TEXT_FORMAT(own.owner, "%d", number);
    TEXT_FORMAT(own.token, "%d", ++world->terms);
    int64_t now = clock_of(world, machine);
    unlock(world, machine);
    if (text_is(world->file[world->files - 1].record.token, machine->ended))
        TEXT_COPY(machine->member_ended, machine->ended);
    machine->lease = lease_begin(own, now + lease_hold_off_ms(own.interval_ms, 0));
    machine->guard = (struct lease_guard){.deadline_ms = own.deadline_ms, .heard = now};
    machine->stage = TO_LOCK;
    machine->next = machine->holder_stalled_until = 0;
    machine->in_term = true;
    machine->asked_to_leave = false;
}

static void read_directory(struct world *world, struct machine *machine)
{
    struct lease_look *look = &machine->look;
    bool named = machine->file == world->files - 1;
    bool blind = world->flaw == NO_CHECK_OF_THE_NAME && machine->file != NOBODY;
    look->locked = named || blind;
    look->record = world->file[blind ? machine->file : world->files - 1].record;
    look->stamp = world->flaw == NO_CHECK_OF_THE_STAMP ? 1 : (uint64_t)world->files;
    for (const struct machine *each = world->machines; each < world->machines + MACHINES; each++) {
        if (each->member_epoch > look->highest_epoch && world->flaw != NO_CHECK_OF_THE_EPOCH)
            look->highest_epoch = each->member_epoch;
        if (each->lease.own.deadline_ms > look->longest_deadline_ms)
            look->longest_deadline_ms = each->lease.own.deadline_ms;
        look->proof =
            look->proof || text_is(each->member_ended, look->record.token) || world->flaw == NO_WAIT;
    }
    if (world->handover_epoch == look->record.epoch)
        TEXT_FORMAT(look->successor, "%d", world->handover_to);
    look->fenced = machine->broker;
    look->ended = clock_of(world, machine);

    struct lease_orders orders = lease_step(&machine->lease, look);
    machine->next = look->began + orders.pause_ms;
    machine->stage = orders.renew ? TO_WRITE : TO_REPORT;
    machine->asked_to_leave = orders.news == LEASE_HAND_OVER;
    if (orders.unlock)
        unlock(world, machine);
    if (machine->lease.phase == LEASE_LOST)
        end_term(world, machine);
}

static void start_broker(struct world *world, struct machine *machine)
{
    world->data += machine->lease.own.unfenced;
    world->takeovers++;
    for (const struct machine *each = world->machines; each < world->machines + MACHINES; each++) {
        if (each->broker) {
            world->violation = "two brokers run";
            break; /* the gravest */
        }
        if (each->late_writes && each->data == world->data)
            world->violation = "late writes can reach the data";
        if (each != machine && each->member_epoch >= machine->lease.own.epoch)
            world->violation = "the epoch did not rise";
    }
    machine->broker = true;
    machine->data = world->data;
}

static void run_holder(struct world *world, struct machine *machine)
{
    int64_t now = clock_of(world, machine);
    int named = world->files - 1;
    if (machine->stage == TO_LOCK && now >= machine->next) {
        machine->look = (struct lease_look){.began = now};
        if (lease_wants_lock(&machine->lease, now) && world->file[named].holder == NOBODY) {
            world->file[named].holder = number_of(world, machine);
            machine->file = named;
        }
        machine->stage = TO_READ;
    } else if (machine->stage == TO_READ) {
        read_directory(world, machine);
    } else if (machine->stage == TO_WRITE && world->file[machine->file].holder != number_of(world, machine)) {
        end_term(world, machine); /* the write fails under a lock that was lost */
    } else if (machine->stage == TO_WRITE) {
        world->file[machine->file].record = machine->lease.own;
        machine->member_epoch = machine->lease.own.epoch;
        machine->stage = TO_REPORT;
    } else if (machine->stage == TO_REPORT && world->now >= machine->guard_stalled_until) {
        lease_guard_hear(&machine->guard, machine->look.began, machine->lease.phase == LEASE_PRIMARY, now);
        machine->stage = TO_LOCK;
        if (machine->asked_to_leave)
            end_term(world, machine);
        else if (machine->guard.armed && !machine->broker && now < lease_guard_kill_at(&machine->guard))
            start_broker(world, machine);
    }
}

static void run_machine(struct world *world, struct machine *machine)
{
    int64_t now = clock_of(world, machine);
    bool guard_runs = world->now >= machine->guard_stalled_until;
    if (world->now < machine->off_until)
        return;
    if (machine->in_term && (guard_runs ? now >= lease_guard_kill_at(&machine->guard)
                                        : world->flaw != NO_BACKSTOP && machine->guard.armed &&
                                              now >= lease_guard_backstop_at(&machine->guard)))
        end_term(world, machine);
    if (!reaches_server(world, machine))
        return;
    machine->late_writes = false;
    if (!machine->in_term && guard_runs)
        begin_term(world, machine);
    if (machine->in_term && world->now >= machine->holder_stalled_until)
        run_holder(world, machine);
}

static void lose_locks(struct world *world, const struct machine *machine)
{
    for (int i = 0; i < world->files; i++)
        if (machine == NULL || world->file[i].holder == number_of(world, machine))
            world->file[i].holder = NOBODY;
}

static void replace_file(struct world *world, struct lease_record record)
{
    if (world->files < FILES_MAX) {
        world->file[world->files].holder = NOBODY;
        world->file[world->files++].record = record;
    }
}

static void strike(struct world *world)
{
    struct machine *machine = &world->machines[random_below(&world->random, MACHINES)];
    for (int i = 0; i < MACHINES; i++)
        if (world->machines[i].lease.phase != LEASE_STANDBY && random_below(&world->random, 2) == 0)
            machine = &world->machines[i];
    int64_t until = world->now + (int64_t)random_below(&world->random, 20000);
    switch (random_below(&world->random, 11)) {
    case 0:
        end_term(world, machine);
        break;
    case 1:
        machine->holder_stalled_until = until;
        break;
    case 2:
        machine->guard_stalled_until = machine->holder_stalled_until = until;
        break;
    case 3:
        machine->cut_until = until;
        break;
    case 4: /* a power cut */
        machine->off_until = machine->cut_until = until + 1;
        end_term(world, machine);
        machine->late_writes = false;
        machine->ended[0] = '\0';
        break;
    case 5: /* a restart of the server, with or without its locks */
        world->server_down_until = world->now + (until - world->now) / 4;
        if (until % 2 == 0)
            lose_locks(world, NULL);
        break;
    case 6:
        lose_locks(world, machine);
        break;
    case 7:
        replace_file(world, (struct lease_record){0});
        break;
    case 8:
        replace_file(world, world->backup);
        break;
    default:
        world->backup = world->file[world->files - 1].record;
        world->handover_epoch = world->backup.epoch;
        world->handover_to = (int)random_below(&world->random, MACHINES + 1);
    }
}

/* NULL if all was well. */
static const char *run_schedule(uint64_t seed, enum flaw flaw, int *takeovers)
{
    static struct world world;
    world = (struct world){
        .flaw = flaw, .random = seed, .files = 1, .file[0].holder = NOBODY, .handover_epoch = -1};
    int64_t heard[MACHINES] = {0};
    for (int i = 0; i < MACHINES; i++)
        world.machines[i] = (struct machine){.offset = (int64_t)random_below(&world.random, 3600000),
                                             .per_mille = 990 + (int)random_below(&world.random, 21),
                                             .file = NOBODY};
    for (; world.now < STORMY_MS + CALM_MS && world.violation == NULL; world.now += TICK_MS) {
        if (world.now < STORMY_MS && random_below(&world.random, 100) == 0)
            strike(&world);
        for (int i = 0; i < MACHINES; i++) {
            heard[i] = world.now >= world.machines[i].cut_until ? world.now : heard[i];
            if (world.now - heard[i] > SERVER_LEASE_MS)
                lose_locks(&world, &world.machines[i]);
            run_machine(&world, &world.machines[i]);
        }
    }
    int brokers = 0;
    for (int i = 0; i < MACHINES; i++)
        brokers += world.machines[i].broker;
    *takeovers += world.takeovers;
    return world.violation != NULL ? world.violation
           : brokers != 1          ? "nothing serves after the faults"
                                   : NULL;
}

TEST(one_broker_at_most_and_one_in_the_end)
{
    int64_t only = text_int_or(getenv("LEASE_SEED"), -1);
    int takeovers = 0;
    for (int64_t seed = only < 0 ? 0 : only; only < 0 ? seed < SCHEDULES : seed == only; seed++) {
        const char *violation = run_schedule((uint64_t)seed, SOUND, &takeovers);
        REQUIRE(check_that(violation == NULL, __FILE__, __LINE__, "LEASE_SEED=%lld: %s", (long long)seed,
                           violation != NULL ? violation : ""));
    }
    CHECK(only >= 0 || takeovers > 4 * SCHEDULES);
}

TEST(the_schedules_find_each_missing_safeguard)
{
    for (enum flaw flaw = SOUND + 1; flaw < FLAWS; flaw++) {
        int takeovers = 0;
        uint64_t seed = 0;
        while (seed < SCHEDULES && !text_is(run_schedule(seed, flaw, &takeovers), "two brokers run"))
            seed++;
        check_row("flaw %d", flaw);
        CHECK(seed < SCHEDULES);
    }
}
