/* A broker's answer holds its clients' names for their queues. */
#include "system/broker/queue_list.h"
#include "tests/fuzz/property.h"

void property_queues(const struct input *input)
{
    static const struct queue_rules rules = {"^queue (.*)$", "^depth ([0-9]+)", "^consumers ([0-9]+)",
                                             "^more"};
    json_auto_t *list = queue_list_read(&rules, input->text);
    size_t named = text_starts(input->text, "queue ");
    for (const char *at = input->text; (at = strstr(at, "\nqueue ")) != NULL; at++)
        named++;
    EXPECT(json_array_size(json_object_get(list, "queues")) == named);
    int64_t above = INT64_MAX;
    FOR_EACH_ITEM (json_object_get(list, "queues"), index, queue) {
        EXPECT(json_is_string(json_object_get(queue, "name")) &&
               strchr(json_text(queue, "name"), '\n') == NULL);
        EXPECT(json_int(queue, "depth") >= 0 && json_int(queue, "depth") <= above);
        above = json_int(queue, "depth");
    }
}
