/* What must hold of each parser for any input. libFuzzer and the unit tests run the same functions. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define INPUT_MAX 16384

/* text[size] is 0, and so may earlier bytes be. */
struct input {
    const char *text;
    size_t size;
    const char *scratch; /* a directory to write in */
};

typedef void property_fn(const struct input *input);

/* Each has its seeds in corpus/NAME. */
// clang-format off
#define PROPERTIES(X) \
    X(events) X(settings) X(profile) X(expand) X(cib) X(journal) X(qm) X(definition) X(endpoints) \
    X(neighbours) X(heartbeat) X(contender) X(shared) X(connection) \
    X(lkbd) X(member) X(key) X(corosync) X(words) X(command) X(timing) X(request) X(ledger) X(witness) \
    X(addresses) X(proc) X(ends) X(tsig) X(oid) X(cursor) X(scrub) X(release) X(boot) \
    X(site) X(exposition) X(routing) X(stomp) X(tarball) X(environment) X(report) \
    X(queues) X(redo) X(mosquitto) X(dr_facts) X(dr_link) X(dr_record) X(dr_writes) X(spec)
// clang-format on

#define DECLARE_PROPERTY(name) property_fn property_##name;
PROPERTIES(DECLARE_PROPERTY)

/* Notes the first expectation that fails, and returns. */
#define EXPECT(condition)                                                                                    \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            property_fail(__FILE__, __LINE__, #condition);                                                   \
            return;                                                                                          \
        }                                                                                                    \
    } while (0)
void property_fail(const char *file, int line, const char *condition);

/* The expectation that failed, or "". */
struct text property_check(property_fn *property, const char *scratch, const void *data, size_t size);

/* Writes a file in the scratch directory, and gives its path. */
struct text scratch_file(const struct input *input, const char *name, const char *data, size_t size);

/* An error of that kind, in one line that is safe to print. */
bool well_refused(const struct error *err, enum fault kind);

/* Changes a word, a line or a byte, as *random decides. Gives the new size, which is at most room. */
size_t mutate(char *data, size_t size, size_t room, uint64_t *random);
size_t random_below(uint64_t *random, size_t limit);
