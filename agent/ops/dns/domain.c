#include "ops/dns/domain.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define LABEL_MAX 63

bool domain_parse(const char *text, char domain[DOMAIN_SIZE])
{
    size_t length = strlen(text) - text_ends(text, ".");
    if (length >= DOMAIN_SIZE)
        return false;
    int label = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c == '.' ? label == 0 : label == LABEL_MAX || !(isalnum(c) || c == '-' || c == '_'))
            return false;
        label = c == '.' ? 0 : label + 1;
        domain[i] = (char)tolower(c);
    }
    domain[length] = '\0';
    return label > 0;
}

bool domain_within(const char *domain, const char *zone)
{
    return text_is(domain, zone) || text_ends(domain, text_of(".%s", zone).s);
}
