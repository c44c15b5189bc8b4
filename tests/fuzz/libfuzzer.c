/* libFuzzer's entry points. The program checks the property that it is named after. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "tests/fuzz/property.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* In memory, because the journal syncs every record. */
static char scratch[] = "/dev/shm/mqha-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *position)
{
    (void)info;
    (void)type;
    (void)position;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static property_fn *start(void)
{
#define NAME(name) #name,
#define FUNCTION(name) property_##name,
    static const char *const names[] = {PROPERTIES(NAME)};
    static property_fn *const functions[] = {PROPERTIES(FUNCTION)};
    int index = text_index(program_invocation_short_name, names, COUNT(names));
    if (index < 0 || mkdtemp(scratch) == NULL || atexit(remove_scratch) != 0) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name,
                index < 0 ? "no property has this name" : strerror(errno));
        exit(2);
    }
    setlogmask(LOG_MASK(LOG_EMERG)); /* keeps the inputs out of the system log */
    return functions[index];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static property_fn *property;
    if (property == NULL)
        property = start();
    struct text failure = property_check(property, scratch, data, size);
    if (failure.s[0] != '\0') {
        fprintf(stderr, "FAILED: %s\n", failure.s);
        remove_scratch();
        abort();
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint64_t random = seed;
    return random_below(&random, 2) == 0 ? mutate((char *)data, size, room, &random)
                                         : LLVMFuzzerMutate(data, size, room);
}
