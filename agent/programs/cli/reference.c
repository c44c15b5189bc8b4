#include "programs/cli/reference.h"

#include "base/page.h"
#include "ha/witness/records.h"
#include "programs/cli/audit.h"
#include "programs/cli/await.h"
#include "programs/cli/details.h"
#include "state/witness_file.h"
#include "system/broker/bundle.h"

static void write_command(struct page *page, const struct command_table *table, const struct command *command)
{
    AUTO_FREE char *usage = command_usage(table, command);
    bool report = audit_is_report(command, &(struct options){0});
    page_subheading(page, text_of("%s %s", table->program, command->name).s);
    page_text(page, "`%s`\n%s.%s%s", usage, command->summary, report ? " A report." : "",
              command->for_anyone ? " It needs no root." : "");
    for (const struct parameter *each = command->parameters; each->option != OPT_END; each++)
        page_item(page, command_spelling(each).s, "%s", each->help);
    page_text(page, "%s\nExample: `%s %s`", details_of(table->program, command->name), table->program,
              command->example);
}

static void write_commands(struct page *page, const struct command_table *table)
{
    page_heading(page, "Commands");
    for (size_t i = 0; i < table->count; i++)
        write_command(page, table, &table->commands[i]);
}

static void write_exit_codes(struct page *page)
{
    static const char *const meanings[] = {
        "Done. A report exits 0 whatever status it shows, unless its help names another code.",
        [FAULT_FAILED] = "A step failed.",
        [FAULT_USAGE] = "Wrong arguments, or a mistake in a file that the operator wrote.",
        [FAULT_NOT_FOUND] = "No such queue manager, node, profile, address, snapshot, router or group.",
        [FAULT_REFUSED] = "Refused in the present state.",
        [FAULT_UNAVAILABLE] = "Something needed is unavailable: the peer, Pacemaker, mqhad or a program.",
        [FAULT_TIMEOUT] = "It gave up waiting. The change may still take effect.",
        [FAULT_DENIED] = "Not root, or a wrong secret."};
    page_heading(page, "Exit codes");
    for (size_t code = 0; code < COUNT(meanings); code++)
        page_item(page, text_of("%zu", code).s, "%s", meanings[code]);
}

static void write_limits(struct page *page)
{
    page_heading(page, "Limits");
    page_item(
        page, "QM",
        "1 to %d characters of `A-Z a-z 0-9 . / _ %%`, case-sensitive. A group has up to %d queue managers, "
        "with %d floating addresses each. A node has up to %d, with the stand-alone ones. A broker's "
        "configuration has up to %d files and %d MB, with paths of up to 150 characters.",
        QM_NAME_MAX, QM_MAX, QM_ADDRESS_MAX, 2 * QM_MAX, BUNDLE_FILES_MAX, BUNDLE_BYTES_MAX >> 20);
    page_item(
        page, "SIZE",
        "As in every file: `512M`, `1.5 GB`, `10GiB`. The units are B, K, M, G and T, in any letter case, "
        "and each is 1024 of the one before. A number alone is gigabytes for a volume, and is refused for "
        "memory. A volume has %dM to %dT. It never shrinks, and grows by at least 1M for each 32G.",
        QM_SIZE_MIN_MB, (int)(QM_SIZE_MAX_MB >> 20));
    page_item(page, "PORT", "1024 to 65535, except %d to %d.", PORT_PAIRING,
              PORT_REPLICATION_BASE + QM_MAX - 1);
    page_item(page, "--secret-file", "%d to %d varied characters. `-` is standard input.", SECRET_MIN,
              SECRET_MAX);
    page_item(page, "witness",
              "A witness serves %d pairs, with %d records each. A pair has one, at up to %d addresses.",
              RECORDS_PAIR_MAX, RECORDS_PER_PAIR_MAX, WITNESS_ADDRESS_MAX);
    page_text(
        page,
        "A command waits %d minutes for a broker to start, end or move, and less if it plainly cannot start. "
        "It waits for a synchronization as long as that advances: 60 s if it stalls, and 20 s with no link. "
        "A verification gets a second for each MB, and a new group 3 minutes.\n"
        "Commands that change anything run one at a time across both nodes. One waits up to 5 minutes for "
        "another, and says who runs that.",
        AWAIT_BROKER_MS / 60000);
}

static void write_mqha(struct page *page, const void *table)
{
    page_heading(page, "Description");
    page_text(
        page,
        "`mqha COMMAND [ARGUMENT...]` manages a pair of machines that run message brokers. The manual is in "
        "/usr/share/doc/mqha-common/docs; begin with guide.md.\n"
        "A command waits for its result, and asks before it destroys data unless given `--yes`. An option's "
        "value may follow a blank or `=`; defaults are in brackets. `mqha COMMAND --help` prints its part of "
        "this page, and `mqha --version` the version. In JSON, times are ISO 8601.\n"
        "A report changes nothing and gives out no secret. It is not audited, waits for no other command, "
        "and "
        "gives a lost peer a tenth of a second. Where mqha-reports.socket is enabled, members of the group "
        "mqha may run every report, and `mqha support-bundle -`. Otherwise a command needs root unless it "
        "says so.");
    write_exit_codes(page);
    write_limits(page);
    write_commands(page, table);
}

static void write_mqcli(struct page *page, const void *context)
{
    const struct command_table *table = context;
    page_heading(page, "Description");
    page_text(
        page,
        "`mqcli [COMMAND [ARGUMENT...]]` runs the operations of mqha(8) under the names of the IBM MQ "
        "Appliance, with the same exit codes. It never asks before it destroys data. mqha is not an IBM "
        "product.\n"
        "Without a command it is a prompt, which `exit` or `quit` ends. Quotes group words, and `#` starts a "
        "comment. At a terminal, Tab completes a word and the arrow keys recall earlier lines, which are "
        "never saved. Reading a script, it runs every line and exits with the code of the last that failed.\n"
        "`PREFIX/libexec/mqha/appliance` has a link for each command. Add it to `PATH` to run them by name.");
    write_commands(page, table);
    page_heading(page, "Commands that have no meaning here");
    page_text(page, "These exit 2, and name what to use.");
    for (const struct absent_command *each = table->absent; each->names != NULL; each++) {
        struct text names = text_of("%s", each->names);
        page_item(page, text_trim(names.s), "%s.", each->instead);
    }
}

int reference_of_mqha(const struct command_table *table, const char *file)
{
    static const struct page_source pages[] = {
        {"commands.md", "Commands", write_mqha},
        {"settings.md", "Settings", reference_settings},
        {"profiles.md", "The keys of a broker profile", reference_profiles},
        {"files.md", "Files", reference_files},
        {"notices.md", "Notices", reference_notices},
        {"doctor.md", "Doctor's checks, and the causes of an outage", reference_doctor},
        {"mqha.8", "run message brokers on a highly available pair of machines", write_mqha},
        {"mqha.conf.5", "settings of one node of an mqha pair", reference_conf}};
    return page_print(pages, COUNT(pages), file, table);
}

int reference_of_mqcli(const struct command_table *table, const char *file)
{
    static const struct page_source pages[] = {
        {"mqcli.md", "The appliance's commands", write_mqcli},
        {"mqcli.8", "manage an mqha pair with the commands of the IBM MQ Appliance", write_mqcli}};
    return page_print(pages, COUNT(pages), file, table);
}
