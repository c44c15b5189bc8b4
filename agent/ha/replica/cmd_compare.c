/* Both copies of a queue manager side by side, so that an operator can choose between them. */

#include "base/clock.h"
#include "ha/replica/cmd_replica.h"
#include "programs/cli/session.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"

#define FILES_SHOWN 50
#define NANOS_PER_MS 1000000

enum {
    FILE_SIZE,
    FILE_CHANGED
};

static int64_t file_fact(const json_t *file, size_t which)
{
    return json_integer_value(json_array_get(file, which));
}

static json_t *time_or_null(int64_t wall)
{
    return wall > 0 ? json_string(clock_iso(wall).s) : json_null();
}

static json_t *summarize(const char *node, json_t *description, const char *problem)
{
    json_t *side = must(json_pack("{ss}", "node", node));
    if (description == NULL) {
        json_put_text(side, "error", problem);
        return side;
    }
    int64_t newest = 0;
    FOR_EACH_MEMBER (json_object_get(description, "files"), path, file)
        newest = file_fact(file, FILE_CHANGED) > newest ? file_fact(file, FILE_CHANGED) : newest;
    json_put_text(side, "role", json_text(description, "role"));
    json_put_text(side, "disk", json_text(description, "disk"));
    json_put_flag(side, "wrote_alone", json_flag(description, "ahead"));
    json_put_int(side, "changed_bytes", json_int(description, "out_of_sync_kb") * 1024);
    json_object_set_new(side, "last_written", time_or_null(newest / NANOS_PER_MS));
    if (json_object_get(description, "files") == NULL)
        json_put_text(side, "error",
                      text_of("its files cannot be listed: %s", json_text(description, "files_error")).s);
    return side;
}

static json_t *file_json(const json_t *file)
{
    if (file == NULL)
        return json_null();
    return json_pack("{sI so}", "bytes", (json_int_t)file_fact(file, FILE_SIZE), "written",
                     time_or_null(file_fact(file, FILE_CHANGED) / NANOS_PER_MS));
}

static json_t *differences(json_t *files[2])
{
    if (files[SELF] == NULL || files[PEER] == NULL)
        return json_null();
    json_t *list = must(json_array());
    for (int side = SELF; side <= PEER; side++) {
        FOR_EACH_MEMBER (files[side], path, file) {
            json_t *here = json_object_get(files[SELF], path);
            json_t *there = json_object_get(files[PEER], path);
            if (side == SELF ? !json_equal(file, there) : here == NULL)
                json_array_append_new(list, json_pack("{ss so so}", "path", path, "local", file_json(here),
                                                      "remote", file_json(there)));
        }
    }
    return list;
}

static const char *or_unknown(const char *text)
{
    return text[0] != '\0' ? text : "unknown";
}

static struct text file_text(const json_t *file)
{
    if (json_is_null(file))
        return text_of("absent");
    return text_of("%lld bytes, written %s", (long long)json_int(file, "bytes"), json_text(file, "written"));
}

static void print(const json_t *result)
{
    const json_t *sides[] = {json_object_get(result, "local"), json_object_get(result, "remote")};
    say_field(text_of("QM(%s)", json_text(result, "name")).s, "%s",
              json_flag(result, "partitioned") ? "Partitioned" : "Not partitioned");
    if (json_flag(result, "partitioned") || json_text(result, "diverged")[0] != '\0')
        say_field("Diverged at:", "%s", or_unknown(json_text(result, "diverged")));
    for (int side = SELF; side <= PEER; side++) {
        say("\n%s%s", json_text(sides[side], "node"), side == SELF ? " (this appliance)" : "");
        if (json_object_get(sides[side], "role") != NULL) {
            say_field("  Role and disk:", "%s, %s", json_text(sides[side], "role"),
                      json_text(sides[side], "disk"));
            say_field("  Has written alone:", "%s", json_flag(sides[side], "wrote_alone") ? "Yes" : "No");
            say_field("  Last written:", "%s", or_unknown(json_text(sides[side], "last_written")));
            say_field("  Changed since in sync:", "%s",
                      text_bytes((uint64_t)json_int(sides[side], "changed_bytes")).s);
        }
        if (json_object_get(sides[side], "error") != NULL)
            say_field("  Not known:", "%s", json_text(sides[side], "error"));
    }

    const json_t *files = json_object_get(result, "files");
    if (json_is_array(files))
        say("\nFiles that differ: %zu", json_array_size(files));
    for (size_t i = 0; i < json_array_size(files) && i < FILES_SHOWN; i++) {
        const json_t *file = json_array_get(files, i);
        say("  %s", json_text(file, "path"));
        say_field(text_of("    %s:", json_text(sides[SELF], "node")).s, "%s",
                  file_text(json_object_get(file, "local")).s);
        say_field(text_of("    %s:", json_text(sides[PEER], "node")).s, "%s",
                  file_text(json_object_get(file, "remote")).s);
    }
    if (json_array_size(files) > FILES_SHOWN)
        say("  ... and more; --json lists them all.");
    if (json_flag(result, "partitioned"))
        say("\nRun 'mqha make-primary %s' on the appliance whose copy you want to keep. The other copy is "
            "kept as a "
            "snapshot.",
            json_text(result, "name"));
}

bool op_compare(const struct options *options, struct error *err)
{
    struct qm qm;
    SESSION(session);
    if (!definition_find(options->value[OPT_QM], &qm, err) || !session_look(&session, err))
        return false;
    if (!qm.replicated)
        return FAIL(err, FAULT_REFUSED, "%s is a stand-alone queue manager, and has only one copy", qm.name);

    json_auto_t *result = must(json_pack("{ss}", "name", qm.name));
    json_auto_t *descriptions = must(json_array());
    json_t *files[2];
    int64_t diverged = 0;
    bool partitioned = false;
    for (int side = SELF; side <= PEER; side++) {
        struct error why = {0};
        json_t *description =
            session_ask(&session, side, REQUEST_DESCRIBE, &qm, json_pack("{sb}", "files", true), &why);
        json_array_append_new(descriptions, description);
        json_object_set_new(result, side == SELF ? "local" : "remote",
                            summarize(session_name(&session, side), description, why.text));
        files[side] = json_object_get(description, "files");
        partitioned = partitioned || json_flag(json_object_get(description, "partition"), "exists");
        int64_t last = json_int(description, "last_in_sync");
        diverged = last > 0 && (diverged == 0 || last < diverged) ? last : diverged;
    }
    json_put_flag(result, "partitioned", partitioned);
    json_object_set_new(result, "diverged", time_or_null(diverged));
    json_object_set_new(result, "files", differences(files));
    if (GIVEN(options, OPT_JSON))
        return say_json(result);
    print(result);
    return true;
}
