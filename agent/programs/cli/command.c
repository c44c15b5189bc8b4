#include "programs/cli/command.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "programs/cli/audit.h"
#include "programs/cli/details.h"
#include "programs/cli/proxy.h"

#define HELP_COLUMN 26
#define HELP_WIDTH 80

bool command_split(char *line, struct words *words, struct error *err)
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

static const struct parameter *find_flag(const struct command *command, const char *word, size_t length)
{
    for (const struct parameter *each = command->parameters; each->option != OPT_END; each++)
        if (each->flag != NULL && strlen(each->flag) == length && strncmp(each->flag, word, length) == 0)
            return each;
    return NULL;
}

static const struct parameter *next_positional(const struct command *command, const struct options *options)
{
    for (const struct parameter *each = command->parameters; each->option != OPT_END; each++)
        if (each->flag == NULL && !GIVEN(options, each->option))
            return each;
    return NULL;
}

struct text command_spelling(const struct parameter *parameter)
{
    bool both = parameter->flag != NULL && parameter->value != NULL;
    return text_of("%s%s%s", parameter->flag != NULL ? parameter->flag : "", both ? " " : "",
                   parameter->value != NULL ? parameter->value : "");
}

/* Gives the number of words that it used, or 0. */
static int take_flag(const struct command *command, int argc, char *const *argv, struct options *options,
                     struct error *err)
{
    size_t length = strcspn(argv[0], "=");
    const char *attached = argv[0][length] == '=' ? argv[0] + length + 1 : NULL;
    const struct parameter *parameter = find_flag(command, argv[0], length);
    if (parameter == NULL)
        return FAIL(err, FAULT_USAGE, "there is no option %s",
                    text_printable(text_of("%.*s", (int)length, argv[0]).s).s);
    bool repeats = parameter->option == OPT_STATE && options->state_count < (int)COUNT(options->states);
    if (GIVEN(options, parameter->option) && !repeats && parameter->option != OPT_IGNORED &&
        parameter->option != OPT_ORDERLY)
        return FAIL(err, FAULT_USAGE, "%s is given twice", parameter->flag);
    if (parameter->value == NULL && attached != NULL)
        return FAIL(err, FAULT_USAGE, "%s takes no value", parameter->flag);
    if (parameter->value != NULL && attached == NULL && argc < 2)
        return FAIL(err, FAULT_USAGE, "%s needs a value: %s", parameter->flag, command_spelling(parameter).s);
    bool separate = parameter->value != NULL && attached == NULL;
    options->value[parameter->option] = separate ? argv[1] : attached != NULL ? attached : "";
    if (repeats)
        options->states[options->state_count++] = options->value[OPT_STATE];
    return 1 + separate;
}

bool command_parse(const struct command *command, int argc, char *const *argv, struct options *options,
                   struct error *err)
{
    *options = (struct options){0};
    for (int i = 0, used; i < argc; i += used) {
        used = 1;
        const struct parameter *next = next_positional(command, options);
        bool dashes = text_is(argv[i], "--");
        if (next != NULL && next->option == OPT_COMMAND && (dashes || argv[i][0] != '-')) {
            options->rest = argv + i + dashes;
            options->value[OPT_COMMAND] = i + dashes < argc ? options->rest[0] : NULL;
            break;
        }
        if (text_is(argv[i], "--help") || text_is(argv[i], "-h") || text_is(argv[i], "-?")) {
            options->value[OPT_HELP] = "";
            return true;
        }
        if (argv[i][0] == '-' && !(argv[i][1] == '\0' && next != NULL && next->option == OPT_STREAM)) {
            used = take_flag(command, argc - i, argv + i, options, err);
            if (used == 0)
                return false;
        } else if (next != NULL) {
            options->value[next->option] = argv[i];
        } else {
            return FAIL(err, FAULT_USAGE, "argument %d is one too many", i + 1); /* it might be a secret */
        }
    }
    for (const struct parameter *each = command->parameters; each->option != OPT_END; each++)
        if (each->required && !GIVEN(options, each->option))
            return FAIL(err, FAULT_USAGE, "%s is missing", command_spelling(each).s);
    return true;
}

char *command_usage(const struct command_table *table, const struct command *command)
{
    char *usage = NULL;
    size_t size;
    FILE *out = must(open_memstream(&usage, &size));
    fprintf(out, "%s %s", table->program, command->name);
    for (const struct parameter *each = command->parameters; each->option != OPT_END; each++)
        fprintf(out, each->required ? " %s" : " [%s]", command_spelling(each).s);
    fclose(out);
    return must(usage);
}

static void print_usage(const struct command_table *table, const struct command *command, FILE *out)
{
    AUTO_FREE char *usage = command_usage(table, command);
    fprintf(out, "Usage: %s\n", usage);
}

/* Each line of the text, filled to the width and followed by an empty one. */
static void print_paragraphs(const char *text)
{
    for (size_t column = 0; *text != '\0';) {
        size_t length = strcspn(text, " \n");
        bool fits = column + 1 + length <= HELP_WIDTH;
        printf("%s%.*s", column == 0 ? "" : fits ? " " : "\n", (int)length, text);
        column = column > 0 && fits ? column + 1 + length : length;
        text += length;
        if (*text != ' ') {
            fputs("\n\n", stdout);
            column = 0;
        }
        text += *text != '\0';
    }
}

static void print_help(const struct command_table *table, const struct command *command)
{
    print_usage(table, command, stdout);
    printf("\n%s.\n\n", command->summary);
    for (const struct parameter *each = command->parameters; each->option != OPT_END; each++)
        printf("  %-*s %s\n", HELP_COLUMN, command_spelling(each).s, each->help);
    fputs(command->parameters[0].option != OPT_END ? "\n" : "", stdout);
    print_paragraphs(details_of(table->program, command->name));
    printf("Example: %s %s\n", table->program, command->example);
}

static void print_commands(const struct command_table *table, const char *prefix, FILE *out)
{
    for (size_t i = 0; i < table->count; i++)
        if (text_starts(table->commands[i].name, prefix))
            fprintf(out, "  %-18s %s\n", table->commands[i].name, table->commands[i].summary);
}

/* The longest name wins. *words is how many words it has. */
static const struct command *find_command(const struct command_table *table, int argc, char **argv,
                                          int *words)
{
    for (*words = argc < 2 ? 1 : 2; *words > 0; --*words) {
        struct text name = *words == 2 ? text_of("%s %s", argv[0], argv[1]) : text_of("%s", argv[0]);
        for (size_t i = 0; i < table->count; i++)
            if (text_is(table->commands[i].name, name.s))
                return &table->commands[i];
    }
    return NULL;
}

static int refuse_unknown(const struct command_table *table, const char *word, bool help)
{
    for (const struct absent_command *each = table->absent; each != NULL && each->names != NULL; each++) {
        if (strchr(word, ' ') == NULL && strstr(each->names, text_of(" %s ", word).s) != NULL) {
            fprintf(stderr, "%s: %s has no meaning here; %s\n", table->program, word, each->instead);
            return FAULT_USAGE;
        }
    }
    struct text family = text_of("%s ", word);
    for (size_t i = 0; i < table->count; i++) {
        if (text_starts(table->commands[i].name, family.s)) {
            fprintf(help ? stdout : stderr, "%s: '%s' takes a second word:\n", table->program, word);
            print_commands(table, family.s, help ? stdout : stderr);
            return help ? 0 : FAULT_USAGE;
        }
    }
    fprintf(stderr, "%s: there is no command '%s'; '%s help' lists them\n", table->program,
            text_printable(word).s, table->program);
    return FAULT_USAGE;
}

/* A report that anyone may run is none of these: it may read a file that the user names. */
static bool is_for_members(const struct command *command, const struct options *options)
{
    bool streams_bundle =
        text_is(command->name, "support-bundle") && text_is(options->value[OPT_STREAM], "-");
    return !command->for_anyone && (streams_bundle || audit_is_report(command, options));
}

/* The exit code, or -1 if the command is to be refused or run here. */
static int run_by_proxy(const struct command_table *table, const struct command *command, int argc,
                        char *const *argv)
{
    struct error err;
    AUTO_CLOSE int service = proxy_connect();
    if (service < 0)
        return -1;
    int code = proxy_ask(service, table->program, command->name, argc, argv, &err);
    if (code < 0)
        fprintf(stderr, "%s %s: %s\n", table->program, command->name, err.text);
    return code < 0 ? (int)err.kind : code;
}

/* The command gets the copy, because the audit overwrites secrets in argv. */
static int run(const struct command_table *table, const struct command *command, int argc, char **argv,
               char *const *copy)
{
    struct options options;
    struct error err = {FAULT_FAILED, "failed"};
    bool understood = command_parse(command, argc, copy, &options, &err);
    if (GIVEN(&options, OPT_HELP)) {
        print_help(table, command);
        return 0;
    }
    bool for_members = understood && is_for_members(command, &options);
    if (proxy_is_serving() && !for_members) {
        fprintf(stderr, "%s %s: the report service runs only reports\n", table->program, command->name);
        return FAULT_DENIED;
    }
    int code = for_members && geteuid() != 0 ? run_by_proxy(table, command, argc, copy) : -1;
    if (code >= 0)
        return code;
    audit_begin(table->program, command, understood ? &options : NULL, argc, argv);
    if (!table->asks)
        options.value[OPT_YES] = "";
    bool done = understood &&
                (command->for_anyone || geteuid() == 0 ||
                 FAIL(&err, FAULT_DENIED, "only root may run this command; use sudo%s",
                      for_members ? ", or join the group mqha and have mqha-reports.socket enabled" : "")) &&
                command->run(&options, &err);
    audit_end(done ? NULL : &err);
    if (done)
        return fflush(stdout) == 0 ? 0 : FAULT_FAILED;
    fflush(stdout);
    fprintf(stderr, "%s %s: %s\n", table->program, command->name, err.text);
    if (!understood)
        print_usage(table, command, stderr);
    return (int)err.kind;
}

int command_dispatch(const struct command_table *table, int argc, char **argv)
{
    bool help =
        argc > 0 && (text_is(argv[0], "help") || text_is(argv[0], "--help") || text_is(argv[0], "-h"));
    if (argc == help) {
        FILE *out = help ? stdout : stderr;
        fprintf(out, "Usage: %s COMMAND [ARGUMENT...]\n\n%s\n\n", table->program, table->about);
        print_commands(table, "", out);
        fprintf(out, "\n'%s COMMAND --help' gives a command's arguments and an example.\n", table->program);
        return help ? 0 : FAULT_USAGE;
    }
    if (text_is(argv[0], "--version")) {
        printf("%s " MQHA_VERSION "\n", table->program);
        return 0;
    }
    argc -= help;
    argv += help;
    int words;
    const struct command *command = find_command(table, argc, argv, &words);
    if (command == NULL)
        return refuse_unknown(table, argv[0], help || text_is(argv[argc - 1], "--help"));

    if (help) {
        print_help(table, command);
        return 0;
    }
    argc -= words;
    char **copy = (char **)must(calloc((size_t)argc + 1, sizeof *copy));
    for (int i = 0; i < argc; i++)
        copy[i] = must(strdup(argv[words + i]));
    int code = run(table, command, argc, argv + words, copy);
    while (argc > 0)
        free(copy[--argc]);
    free((void *)copy);
    return code;
}
