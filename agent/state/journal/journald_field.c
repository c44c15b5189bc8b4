#include "state/journal/journald_field.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

char *journald_field(sd_journal *journal, const char *name, size_t most)
{
    const void *data;
    size_t size;
    size_t skip = strlen(name) + 1;
    if (sd_journal_get_data(journal, name, &data, &size) < 0 || size < skip)
        return must(strdup(""));
    return must(strndup((const char *)data + skip, size - skip < most ? size - skip : most));
}
