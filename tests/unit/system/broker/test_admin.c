#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/broker/query.h"
#include "system/broker/queue_list.h"
#include "system/broker/uri.h"
#include "tests/unit/check.h"

#define SMALLEST "[profile]\nport = 1883\n[run]\nprogram = cat\nuser = u\n[probe]\nready = ok\n"

static struct launch launch;

static bool parse(const char *more)
{
    return profile_parse("f", text_of(SMALLEST "%s", more).s, &launch.profile, &problem);
}

static void load(const char *broker)
{
    check_row("%s", broker);
    CHECK_OK(profile_read(source_path(text_of("packaging/profiles/%s.profile", broker).s).s, &launch.profile,
                          &problem));
}

static struct text shown(json_t *value)
{
    json_auto_t *own = value;
    AUTO_FREE char *text = must(json_dumps(own, JSON_COMPACT));
    for (char *c = text; *c != '\0'; c++)
        *c = (char)(*c == '"' ? '\'' : *c);
    return text_of("%s", text);
}

TEST(mistakes_in_the_sections)
{
    static const char *const rows[][2] = {
        {"[tool x]\narguments = -p ${password}\n", "every user sees it"},
        {"[password change]\ncommand = x ${old_password}\n", "every user sees it"},
        {"[password check]\ninput = x\n", "both input and expect"},
        {"[queues]\ncommand = x\nname = (.)\n", "name and depth"},
        {"[queues]\nname = (\n", "regular expression"},
        {"[password]\nstored = yes\n", "needs a [password change]"},
        {"[password]\nreloads = maybe\n", "yes or no"},
        {"[tools]\nprogram = x\n", "no setting 'program'"},
        {"[tool a/b]\nprogram = x\n", "cannot be"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        CHECK_FAILS(parse(rows[i][0]), FAULT_USAGE, rows[i][1]);
    }
}

TEST(queues_are_found_in_an_answer_and_the_deepest_come_first)
{
    load("valkey");
    CHECK_TEXT(shown(queue_list_read(&launch.profile.admin.queue_rules,
                                     "+OK\r\n$70\r\nqueue depth 9\ndepth 1\nqueue b\ndepth 20\nconsumers 3\n"
                                     "cursor 17\nend\r\n"))
                   .s,
               "{'queues':[{'name':'b','depth':20,'consumers':3},"
               "{'name':'depth 9','depth':1,'consumers':null}],'complete':false}");
    CHECK_TEXT(shown(queue_list_read(&launch.profile.admin.queue_rules, "")).s,
               "{'queues':[],'complete':true}");
}

TEST(a_list_past_its_limit_is_incomplete)
{
    AUTO_FREE char *answer = must(calloc(1, QUEUES_MAX + 2));
    memset(answer, 'q', QUEUES_MAX + 1);
    json_auto_t *list = queue_list_read(&(struct queue_rules){.name = "(q)"}, answer);
    CHECK(json_array_size(json_object_get(list, "queues")) == QUEUES_MAX && !json_flag(list, "complete"));
}

static char *ask(const char *section)
{
    launch = (struct launch){.values.of[VAR_PASSWORD] = {"sesame"}};
    TEXT_COPY(launch.settings.user, getpwuid(geteuid())->pw_name);
    return parse(section) &&
                   installation_find(&launch.profile, &launch.settings, &launch.installation, &problem)
               ? query_ask(&launch.profile.admin.password_check, &launch, false, &problem)
               : NULL;
}

TEST(a_tool_gets_its_input_arguments_and_environment)
{
    AUTO_FREE char *fed = ask("[password check]\ncommand = cat\ninput = a ${password}\ninput = b\n");
    CHECK_TEXT(fed, "a sesame\nb\n");
    AUTO_FREE char *given = ask("[tools]\nenvironment = KEY=${password}\n[tool show]\nprogram = printenv\n"
                                "arguments = KEY\n[password check]\ncommand = show PATH\n");
    CHECK(text_starts(given, "sesame\n/usr"));
}

TEST(a_refusal_is_told_from_a_failure_and_neither_quotes_the_password)
{
    CHECK_FAILS(ask("[password check]\ncommand = cat\ninput = no ${password}\nexpect = yes\nrefused = no\n"),
                FAULT_DENIED, "cat failed: no ******");
    CHECK_FAILS(ask("[password check]\ncommand = no-such-tool\nrefused = denied\n"), FAULT_FAILED,
                "no-such-tool is not installed");
}

TEST(a_uri_has_the_login_in_the_form_that_its_libraries_take)
{
    static const char *const rows[][4] = {
        {"valkey", "['redis://a:1']", "['redis://a:1']", "['redis://default:p%2Fw@a:1']"},
        {"nats", "['nats://a:1']", "['nats://a:1']", "['nats://mqha:p%2Fw@a:1']"},
        {"rabbitmq", "['amqp://a:1/%2F?heartbeat=10']", "['amqp://mqha:@a:1/%2F?heartbeat=10']",
         "['amqp://mqha:p%2Fw@a:1/%2F?heartbeat=10']"},
    };
    json_auto_t *hosts = json_pack("[s]", "a");
    for (size_t i = 0; i < COUNT(rows); i++) {
        load(rows[i][0]);
        CHECK_TEXT(shown(uri_list(&launch.profile, hosts, &(struct uri_wish){1, false, false, "p/w"})).s,
                   rows[i][1]);
        CHECK_TEXT(shown(uri_list(&launch.profile, hosts, &(struct uri_wish){1, false, true, NULL})).s,
                   rows[i][2]);
        CHECK_TEXT(shown(uri_list(&launch.profile, hosts, &(struct uri_wish){1, false, true, "p/w"})).s,
                   rows[i][3]);
    }
}

TEST(a_uri_of_many_hosts_is_not_cut)
{
    load("activemq");
    json_auto_t *hosts = json_array();
    for (int i = 0; i < QM_ADDRESS_MAX; i++)
        json_array_append_new(hosts, json_sprintf("fd00:1111:2222:3333::%d", i));
    json_auto_t *uris = uri_list(&launch.profile, hosts, &(struct uri_wish){.port = 1});
    CHECK_HAS(json_string_value(json_array_get(uris, 0)), ",tcp://[fd00:1111:2222:3333::7]:1?");
}
