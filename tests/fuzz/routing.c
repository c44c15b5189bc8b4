#include <stdlib.h>

#include "addons/router/balance.h"
#include "addons/router/proxy/stomp.h"
#include "addons/router/rules_file.h"
#include "tests/fuzz/property.h"

void property_routing(const struct input *input)
{
    struct error err;
    AUTO_ROUTING struct routing *rules = rules_file_parse("f", input->text, &err);
    if (rules == NULL || !rules_file_check_runnable("f", rules, &err))
        EXPECT(well_refused(&err, FAULT_USAGE) &&
               (text_starts(err.text, "f, line ") || strstr(err.text, "UTF-16")));
    if (rules == NULL)
        return;
    AUTO_FREE char *text = rules_file_text(rules);
    AUTO_ROUTING struct routing *again = rules_file_parse("f", text, NULL);
    EXPECT(again != NULL && strchr(text, '|') == NULL &&
           text_is(rules_file_digest(again).s, rules_file_digest(rules).s));
    for (int i = 0; i < rules->instance_count; i++) {
        static const struct workload fresh;
        struct choice choice;
        const char *queue = rules->instances[i].name;
        if (balance_choose(rules, &fresh, queue, &choice, &err))
            EXPECT(balance_allows(rules, queue, choice.chosen->channel, NULL));
        else
            EXPECT(well_refused(&err, FAULT_REFUSED));
    }
}

static bool within(struct span part, struct span whole)
{
    return part.at == NULL || (part.at >= whole.at && part.at + part.size < whole.at + whole.size);
}

static void check_frame(const struct frame *frame, size_t max)
{
    struct span whole = frame->whole;
    EXPECT(whole.size <= max && whole.at[whole.size - 1] == '\0' && frame->command.at == whole.at);
    EXPECT(frame->body.at + frame->body.size + 1 == whole.at + whole.size);
    for (int i = 0; i < STOMP_HEADERS; i++) {
        char text[64], value[2 * sizeof text + 2], again[sizeof text];
        int sends, wants;
        struct span header = frame->headers[i];
        EXPECT(within(header, whole) && (header.at == NULL || memchr(header.at, '\n', header.size) == NULL));
        EXPECT(!stomp_heart_beat(header, &sends, &wants) || (sends >= 0 && wants >= 0));
        EXPECT(!stomp_lists(header, "1.2") || header.size >= 3);
        if (!stomp_decode(header, text, sizeof text))
            continue;
        stomp_encode(text, value, sizeof value);
        EXPECT(stomp_decode((struct span){value, strlen(value)}, again, sizeof again) &&
               text_is(again, text));
    }
}

/* A stream gives the same frames however it is cut into reads. */
static void check_stream(const char *data, size_t size, size_t max)
{
    for (;;) {
        size_t skipped = stomp_skip(data, size), searched = 0;
        data += skipped;
        size -= skipped;
        struct frame frame, dripped;
        struct error err;
        enum stomp_result result = stomp_parse(data, size, max, &(size_t){0}, &frame, &err), slowly;
        size_t have = 0;
        while ((slowly = stomp_parse(data, have, max, &searched, &dripped, NULL)) == STOMP_PARTIAL &&
               have < size) {
            have += 1 + have / 64;
            have = have < size ? have : size;
        }
        EXPECT(slowly == result && (result != STOMP_PARTIAL || size < max));
        EXPECT(result != STOMP_BAD || well_refused(&err, FAULT_USAGE) || well_refused(&err, FAULT_REFUSED));
        if (result != STOMP_FRAME)
            return;
        EXPECT(dripped.whole.size == frame.whole.size && frame.whole.size <= size);
        check_frame(&frame, max);
        data += frame.whole.size;
        size -= frame.whole.size;
    }
}

/* The seeds are text, so the input is read with '^' for NUL. */
void property_stomp(const struct input *input)
{
    AUTO_FREE char *data = must(malloc(input->size + (input->size == 0)));
    for (size_t i = 0; i < input->size; i++)
        data[i] = (char)(input->text[i] == '^' ? '\0' : input->text[i]);
    check_stream(data, input->size, 80);
    check_stream(data, input->size, INPUT_MAX);
}
