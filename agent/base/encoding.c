#include "base/encoding.h"

#include <string.h>

#include "base/text.h"

bool encoding_check(const char *bytes, size_t size, const char *name, struct error *err)
{
    if (text_starts(bytes, "\xff\xfe") || text_starts(bytes, "\xfe\xff"))
        return FAIL(err, FAULT_USAGE, "%s is saved as UTF-16; save it as UTF-8", name);
    return strlen(bytes) == size ||
           FAIL(err, FAULT_USAGE, "%s has NUL bytes, so it is damaged or in UTF-16; save it as UTF-8", name);
}

char *encoding_skip_bom(const char *text)
{
    return (char *)text + (text_starts(text, "\xef\xbb\xbf") ? 3 : 0);
}
