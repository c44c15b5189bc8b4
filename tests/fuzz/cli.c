/* Lines and arguments. */
#include <stdio.h>

#include "programs/cli/command.h"
#include "tests/fuzz/property.h"

void property_words(const struct input *input)
{
    AUTO_FREE char *line = must(strdup(input->text));
    struct words words, again;
    struct error err = {0};
    if (!command_split(line, &words, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE));
        EXPECT(words.count == WORDS_MAX || strpbrk(input->text, "'\"") != NULL);
        return;
    }
    EXPECT(words.count >= 0 && words.count <= WORDS_MAX);

    /* Any words survive being quoted. */
    AUTO_FREE char *quoted = NULL;
    size_t size;
    FILE *out = must(open_memstream(&quoted, &size));
    for (int i = 0; i < words.count; i++) {
        fputc('\'', out);
        for (const char *c = words.each[i]; *c != '\0'; c++) {
            if (*c == '\'')
                fputs("'\"'\"'", out);
            else
                fputc(*c, out);
        }
        fputs("'\t", out);
    }
    fputs("# it's a comment", out);
    fclose(out);
    EXPECT(command_split(quoted, &again, NULL) && again.count == words.count);
    bool plain = strpbrk(input->text, "'\"") == NULL;
    for (int i = 0; i < words.count; i++) {
        EXPECT(text_is(again.each[i], words.each[i]));
        EXPECT(!plain || (words.each[i][0] != '\0' && strpbrk(words.each[i], " \t\r\n") == NULL &&
                          strstr(input->text, words.each[i]) != NULL));
    }
}

static const struct command SAMPLE = {
    .name = "sample",
    .parameters = {{OPT_QM, NULL, "QM", true, ""},
                   {OPT_NODE, NULL, "NODE", false, ""},
                   {OPT_SIZE, "--size", "SIZE", false, ""},
                   {OPT_SECRET, "-s", "SECRET", false, ""},
                   {OPT_REPLICATED, "-sx", NULL, false, ""}},
};

void property_command(const struct input *input)
{
    AUTO_FREE char *line = must(strdup(input->text));
    struct words words;
    struct options options, again;
    struct error err = {0};
    if (!command_split(line, &words, NULL))
        return;
    if (!command_parse(&SAMPLE, words.count, words.each, &options, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE));
        return;
    }
    if (GIVEN(&options, OPT_HELP))
        return;

    /* Spelled in the table's order, with each value apart, it means the same and has lost no word. */
    char *argv[2 * PARAMETER_MAX];
    int argc = 0;
    for (const struct parameter *each = SAMPLE.parameters; each->option != OPT_END; each++) {
        const char *value = options.value[each->option];
        EXPECT(value != NULL || !each->required);
        if (value != NULL && each->flag != NULL)
            argv[argc++] = (char *)each->flag;
        if (value != NULL && each->value != NULL)
            argv[argc++] = (char *)value;
    }
    EXPECT(argc >= words.count && command_parse(&SAMPLE, argc, argv, &again, NULL));
    for (int option = 0; option < OPT_COUNT; option++)
        EXPECT(GIVEN(&options, option) ? text_is(again.value[option], options.value[option])
                                       : !GIVEN(&again, option));
}
