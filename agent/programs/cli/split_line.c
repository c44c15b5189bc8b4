#include "programs/cli/split_line.h"

#include <ctype.h>

#include "base/encoding.h"

bool split_line(char *line, struct words *words, struct error *err)
{
    words->count = 0;
    char *in = encoding_skip_bom(line);
    for (;;) {
        while (isspace((unsigned char)*in))
            in++;
        if (*in == '\0' || *in == '#')
            return true;
        if (words->count == WORDS_MAX)
            return FAIL(err, FAULT_USAGE, "a command has at most %d words", WORDS_MAX);
        char *out = in;
        words->each[words->count++] = out;
        char quote = '\0';
        for (; *in != '\0' && (quote != '\0' || !isspace((unsigned char)*in)); in++) {
            if (*in == quote)
                quote = '\0';
            else if (quote == '\0' && (*in == '"' || *in == '\''))
                quote = *in;
            else
                *out++ = *in;
        }
        if (quote != '\0')
            return FAIL(err, FAULT_USAGE, "a quotation is not closed; add the missing %c", quote);
        in += *in != '\0';
        *out = '\0';
    }
}
