/* Settings and profiles. */
#include <stdio.h>

#include "core/qm.h"
#include "state/settings.h"
#include "system/broker/limits.h"
#include "system/broker/render.h"
#include "tests/fuzz/property.h"

/* The input as another editor saves it: with a BOM, a heading, CRLF and indentation. */
static struct text resaved(const struct input *input)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    fputs("\xef\xbb\xbf# a = b\r\n\r\n", out);
    for (const char *c = input->text + (text_starts(input->text, "\xef\xbb\xbf") ? 3 : 0); *c != '\0'; c++) {
        if (*c == '\n')
            fputs(" \r\n\t", out);
        else
            fputc(*c, out);
    }
    fclose(out);
    return scratch_file(input, "resaved", text, size);
}

/* inih skips a second BOM, on the first line only. */
static bool has_inner_bom(const struct input *input)
{
    return input->text[0] != '\0' && strstr(input->text + 1, "\xef\xbb\xbf") != NULL;
}

static struct text settings_text(const struct settings *settings)
{
    struct text text = text_of("[brokers]\nallow_anonymous = %d\n[network]\n", settings->allow_anonymous);
    if (settings->heartbeat[0][0] != '\0')
        TEXT_APPEND(text.s, "heartbeat = %s %s\n", settings->heartbeat[0], settings->heartbeat[1]);
    if (settings->replication[0] != '\0')
        TEXT_APPEND(text.s, "replication = %s\n", settings->replication);
    TEXT_APPEND(text.s, "[storage]\nauto_repair = %d\n", settings->auto_repair);
    if (settings->volume_group[0] != '\0')
        TEXT_APPEND(text.s, "volume_group = %s\n", settings->volume_group);
    return text;
}

void property_settings(const struct input *input)
{
    struct settings settings, again;
    struct error err = {0};
    struct text path = scratch_file(input, "input", input->text, input->size);
    if (!settings_read(path.s, &settings, &err)) {
        EXPECT(well_refused(&err, FAULT_USAGE) && text_starts(err.text, path.s));
        return;
    }
    const char *const names[] = {settings.volume_group, settings.heartbeat[0], settings.heartbeat[1],
                                 settings.replication};
    for (size_t i = 0; i < COUNT(names); i++)
        EXPECT(names[i][0] == '\0' || (name_is_plain(names[i]) && strstr(input->text, names[i]) != NULL));
    EXPECT(settings.heartbeat[1][0] == '\0' || !text_is(settings.heartbeat[0], settings.heartbeat[1]));
    EXPECT(!settings.allow_anonymous || strcasestr(input->text, "allow_anonymous") != NULL);
    EXPECT(settings_encryption(&settings) == ENCRYPTION_ON || strcasestr(input->text, "encryption") != NULL);
    EXPECT(!settings.auto_repair || strcasestr(input->text, "auto_repair") != NULL);
    EXPECT(settings.script[0] == '\0' || (settings.script[0] == '/' && strstr(input->text, settings.script)));
    EXPECT(settings.script_timeout >= 0 && settings.script_timeout <= 3600);

    struct text text = settings_text(&settings);
    EXPECT(settings_read_strictly(path.s, &again, &err) ||
           strstr(err.text, "twice, here and on line") != NULL);
    EXPECT(text_is(settings_text(&again).s, text.s));
    EXPECT(settings_read(scratch_file(input, "written", text.s, strlen(text.s)).s, &again, NULL));
    EXPECT(text_is(settings_text(&again).s, text.s));
    if (has_inner_bom(input))
        return;
    EXPECT(settings_read(resaved(input).s, &again, NULL));
    EXPECT(text_is(settings_text(&again).s, text.s));
}

void property_profile(const struct input *input)
{
    struct profile profile, again;
    struct error err = {0};
    struct text path = scratch_file(input, "input", input->text, input->size);
    if (!profile_read(path.s, &profile, &err)) {
        EXPECT(err.kind == FAULT_USAGE && text_starts(err.text, path.s));
        return;
    }
    int port;
    EXPECT(qm_parse_port(text_of("%d", profile.port).s, &port, NULL));
    EXPECT(profile.start_timeout_s >= 1 && profile.start_timeout_s <= PROFILE_START_MAX_S);
    EXPECT(profile.stop_timeout_s >= 1 && profile.stop_timeout_s <= PROFILE_STOP_MAX_S);
    EXPECT(profile.programs[0] != '\0' && profile.users[0] != '\0' && profile.probe_ready[0] != '\0');
    EXPECT(profile.config[0] == '\0' || text_ends(profile.config, "\n"));

    /* What was accepted cannot fail later, when the broker starts. */
    const char *const patterns[] = {profile.arguments, profile.config, profile.login_config,
                                    profile.probe_send, profile.probe_ready};
    for (size_t i = 0; i < COUNT(patterns); i++) {
        AUTO_FREE char *expanded = pattern_expand(patterns[i], &(struct values){0},
                                                  i >= 3 ? EXPAND_ESCAPES : EXPAND_PLAIN, NULL, NULL);
        EXPECT(expanded != NULL);
    }
    EXPECT(profile_check_commands(&profile, &err) || err.kind == FAULT_USAGE);
    EXPECT(profile.min_free >= 0 && limits_bytes(profile.description) >= -1);

    /* Amendments only add. */
    json_auto_t *own = json_object();
    bundle_put(own, profile.config_name, "<a b='c'>");
    json_auto_t *files = render_files(&profile, &(struct values){0}, own, NULL);
    EXPECT(strlen(json_text(files, profile.config_name)) > strlen(json_text(own, profile.config_name)));
    if (has_inner_bom(input))
        return;
    EXPECT(profile_read(resaved(input).s, &again, NULL));
    EXPECT(again.port == profile.port && again.syncs == profile.syncs &&
           again.start_timeout_s == profile.start_timeout_s &&
           again.stop_timeout_s == profile.stop_timeout_s);
    EXPECT(text_is(again.programs, profile.programs) && text_is(again.users, profile.users) &&
           text_is(again.arguments, profile.arguments) && text_is(again.description, profile.description));
    EXPECT(text_is(again.config, profile.config) && text_is(again.login_config, profile.login_config) &&
           text_is(again.probe_send, profile.probe_send) && text_is(again.probe_ready, profile.probe_ready));
}

void property_expand(const struct input *input)
{
    static const struct values themselves = {
        {{"${volume}"},    {"${data}"},    {"${config}"},       {"${files}"},        {"${gate}"},
         {"${id}"},        {"${home}"},    {"${memory}"},       {"${listen}"},       {"${listen6}"},
         {"${loopback}"},  {"${bind}"},    {"${port}"},         {"${private_port}"}, {"${password}"},
         {"${anonymous}"}, {"${host}"},    {"${hosts}"},        {"${libexec}"},      {"${max_message}"},
         {"${own_host}"},  {"${program}"}, {"${old_password}"}, {"${login}"}}};
    struct error err = {0};
    AUTO_FREE char *plain = pattern_expand(input->text, &themselves, EXPAND_PLAIN, NULL, &err);
    AUTO_FREE char *lenient = pattern_expand(input->text, &themselves, EXPAND_LENIENT, NULL, NULL);
    EXPECT(text_is(lenient, input->text));
    AUTO_FREE char *escaped = pattern_expand(input->text, &themselves, EXPAND_ESCAPES, NULL, NULL);
    EXPECT((plain == NULL) == (escaped == NULL));
    if (plain == NULL || escaped == NULL) {
        EXPECT(err.kind == FAULT_USAGE && strstr(input->text, "${") != NULL);
    } else {
        EXPECT(strcasecmp(plain, input->text) == 0);
        EXPECT(strchr(input->text, '\\') != NULL ? strlen(escaped) <= strlen(plain)
                                                 : text_is(escaped, plain));
    }

    /* A value is never expanded in its turn. */
    struct values values = {.of[VAR_PASSWORD] = text_of("%s", input->text)};
    AUTO_FREE char *value = pattern_expand("${password}", &values, EXPAND_ESCAPES, NULL, NULL);
    EXPECT(text_is(value, values.of[VAR_PASSWORD].s));
}
