#include "core/report.h"

#include <stdlib.h>

enum kind {
    TEXT,
    TEXT_OR_NULL,
    FLAG,
    ANSWER,
    INTEGER,
    REAL,
    OBJECT,
    OBJECT_OR_NULL, /* `other` is the flag that says whether it is there */
    LIST,           /* `other` is its count; without members, it holds texts */
    MAP,            /* a list whose JSON is an object, by each one's "name" */
    KNOWN_ROLE,     /* a flag that says whether the role at `other` is known */
    /* The rest are enumerations, whose JSON is a word. */
    ROLE,
    DISK,
    PHASE,
    STATUS,
    STATUS_ID,
    NODE_STATE,
    LINK_STATE,
    CONTROL,
    LEVEL,
    OUTAGE,
    ENCRYPTION,
};

struct field {
    const char *key;
    enum kind kind;
    size_t offset, size;
    const struct field *members; /* they end with one that has no key */
    size_t other;
    size_t item_size;
};

#define SIZE_OF(type, member) sizeof(((struct type *)NULL)->member)
#define AT(type, member) .offset = offsetof(struct type, member), .size = SIZE_OF(type, member)
#define OTHER(type, member) .other = offsetof(struct type, member)
#define ITEMS(type, member, count)                                                                           \
    AT(type, member), OTHER(type, count), .item_size = sizeof(*((struct type *)NULL)->member)
#define FIELD(type, member, how)                                                                             \
    {                                                                                                        \
#member, how, AT(type, member)                                                                       \
    }

static const struct field NODE[] = {
    FIELD(node_report, name, TEXT),
    FIELD(node_report, id, INTEGER),
    FIELD(node_report, local, FLAG),
    FIELD(node_report, state, NODE_STATE),
    {0},
};

static const struct field LINK[] = {
    {"interface", TEXT, AT(link_report, own.interface)},
    {"address", TEXT, AT(link_report, own.address)},
    FIELD(link_report, remote_address, TEXT),
    FIELD(link_report, state, LINK_STATE),
    {0},
};

static const struct field WITNESS[] = {
    FIELD(witness_report, name, TEXT),
    FIELD(witness_report, addresses, TEXT),
    FIELD(witness_report, state, LINK_STATE),
    FIELD(witness_report, problem, TEXT_OR_NULL),
    {0},
};

static const struct field RECORD[] = {
    FIELD(witness_report, name, TEXT),
    FIELD(witness_report, state, LINK_STATE),
    FIELD(witness_report, recorded, FLAG),
    FIELD(witness_report, sole_owner, TEXT_OR_NULL),
    {0},
};

static const struct field ENCRYPTED[] = {
    FIELD(encryption_report, state, ENCRYPTION),
    FIELD(encryption_report, problem, TEXT_OR_NULL),
    FIELD(encryption_report, fix, TEXT_OR_NULL),
    FIELD(encryption_report, blocks, FLAG),
    {0},
};

static const struct field ADDRESS[] = {FIELD(endpoint, address, TEXT), FIELD(endpoint, interface, TEXT), {0}};

static const struct field COPY[] = {
    FIELD(copy_report, node, TEXT),
    FIELD(copy_report, role, ROLE),
    FIELD(copy_report, disk, DISK),
    FIELD(copy_report, replica_active, FLAG),
    FIELD(copy_report, promoted, FLAG),
    FIELD(copy_report, running, FLAG),
    FIELD(copy_report, eligible, FLAG),
    FIELD(copy_report, blocked, FLAG),
    FIELD(copy_report, blocked_by_failures, FLAG),
    FIELD(copy_report, banned, FLAG),
    FIELD(copy_report, clients_cut_off, FLAG),
    FIELD(copy_report, disk_stalled, FLAG),
    FIELD(copy_report, parked, FLAG),
    FIELD(copy_report, failure, TEXT_OR_NULL),
    {0},
};

static const struct field CLIENTS[] = {
    FIELD(clients_report, served, ANSWER),
    FIELD(clients_report, cause, OUTAGE),
    FIELD(clients_report, node, TEXT_OR_NULL),
    FIELD(clients_report, reason, TEXT_OR_NULL),
    FIELD(clients_report, fix, TEXT_OR_NULL),
    FIELD(clients_report, turned_away, FLAG),
    {0},
};

static const struct field QM[] = {
    FIELD(qm_report, name, TEXT),
    FIELD(qm_report, status, STATUS),
    {"status_id", STATUS_ID, AT(qm_report, status)},
    {"clients", OBJECT, AT(qm_report, clients), CLIENTS},
    FIELD(qm_report, dropped, TEXT_OR_NULL),
    FIELD(qm_report, advice, TEXT_OR_NULL),
    FIELD(qm_report, waiting, TEXT_OR_NULL),
    {"role", KNOWN_ROLE, AT(qm_report, drbd_known), OTHER(qm_report, on[SELF].role)},
    FIELD(qm_report, replicating, FLAG),
    FIELD(qm_report, in_sync, FLAG),
    FIELD(qm_report, frozen, FLAG),
    FIELD(qm_report, last_in_sync, TEXT_OR_NULL),
    FIELD(qm_report, phase, PHASE),
    {"local", OBJECT, AT(qm_report, on[SELF]), COPY},
    {"remote", OBJECT, AT(qm_report, on[PEER]), COPY},
    {"addresses", LIST, ITEMS(qm_report, addresses, address_count), .members = ADDRESS},
    {"constraints", LIST, ITEMS(qm_report, constraints, constraint_count)},
    FIELD(qm_report, unjudged_rule, FLAG),
    FIELD(qm_report, control, CONTROL),
    FIELD(qm_report, ended, FLAG),
    FIELD(qm_report, maintenance, FLAG),
    FIELD(qm_report, ahead, FLAG),
    FIELD(qm_report, preferred, TEXT_OR_NULL),
    {"witness", OBJECT_OR_NULL, AT(qm_report, witness), RECORD, OTHER(qm_report, witness.configured)},
    FIELD(qm_report, encryption, ENCRYPTION),
    FIELD(qm_report, sync_percent, REAL),
    FIELD(qm_report, out_of_sync_bytes, INTEGER),
    FIELD(qm_report, sync_seconds_left, INTEGER),
    FIELD(qm_report, volume_percent, INTEGER),
    FIELD(qm_report, verifying, FLAG),
    FIELD(qm_report, stalled, FLAG),
    FIELD(qm_report, fail_back_held, FLAG),
    FIELD(qm_report, fail_back, TEXT_OR_NULL),
    FIELD(qm_report, older_broker, TEXT_OR_NULL),
    FIELD(qm_report, client_link_down, TEXT_OR_NULL),
    FIELD(qm_report, fallback, TEXT_OR_NULL),
    FIELD(qm_report, can_fail_over, ANSWER),
    {0},
};

static const struct field FINDING[] = {
    FIELD(finding_report, check, TEXT),
    FIELD(finding_report, severity, LEVEL),
    FIELD(finding_report, node, TEXT),
    FIELD(finding_report, qm, TEXT_OR_NULL),
    FIELD(finding_report, problem, TEXT),
    FIELD(finding_report, fix, TEXT),
    FIELD(finding_report, live, FLAG),
    FIELD(finding_report, planned, FLAG),
    {0},
};

static const struct field PAIR[] = {
    FIELD(pair_report, shut_down, FLAG),
    {"nodes", LIST, ITEMS(pair_report, nodes, node_count), .members = NODE},
    {"heartbeats", LIST, ITEMS(pair_report, heartbeats, heartbeat_count), .members = LINK},
    FIELD(pair_report, peer, LINK_STATE),
    {"qms", MAP, ITEMS(pair_report, qms, qm_count), .members = QM},
    {"witness", OBJECT_OR_NULL, AT(pair_report, witness), WITNESS, OTHER(pair_report, witness.configured)},
    FIELD(pair_report, fencing, FLAG),
    {"replication", OBJECT, AT(pair_report, replication), LINK},
    {"encryption", OBJECT, AT(pair_report, encryption), ENCRYPTED},
    FIELD(pair_report, can_fail_over, ANSWER),
    FIELD(pair_report, checked, TEXT_OR_NULL),
    {0},
};

/* Each row ends with NULL. */
static const char *const WORDS[][5] = {
    [NODE_STATE] = {"Unknown", "Online", "Standby", "Offline"},
    [LINK_STATE] = {"unknown", "available", "unavailable", "unused"},
    [CONTROL] = {"Unknown", "Enabled", "Disabled"},
    [LEVEL] = {"ok", "unknown", "warning", "error"},
};

const char *report_role_name(const struct qm_report *qm)
{
    return qm->drbd_known ? role_name(qm->on[SELF].role) : "Unknown";
}

const char *report_status_name(const struct qm_report *qm)
{
    return catalogue_entry(qm->status)->status;
}

const char *report_node_state_name(enum node_state state)
{
    return WORDS[NODE_STATE][state];
}

const char *report_link_state_name(enum link_state state)
{
    return WORDS[LINK_STATE][state];
}

const char *report_control_name(enum control control)
{
    return WORDS[CONTROL][control];
}

const char *report_level_name(enum level level)
{
    return WORDS[LEVEL][level];
}

/* NULL past the last value of that enumeration. The statuses are the first notices of the catalogue. */
static const char *word_of(enum kind kind, unsigned value)
{
    switch (kind) {
    case ROLE:
        return value <= ROLE_PRIMARY ? role_name(value) : NULL;
    case DISK:
        return value <= DISK_UP_TO_DATE ? disk_name(value) : NULL;
    case PHASE:
        return value <= PHASE_LEAVING ? phase_name(value) : NULL;
    case OUTAGE:
        return value < OUTAGE_KINDS ? outage_name(value) : NULL;
    case ENCRYPTION:
        return value <= ENCRYPTION_PENDING ? encryption_name(value) : NULL;
    case STATUS:
        return catalogue_entry(value)->status;
    case STATUS_ID:
        return catalogue_entry(value)->status != NULL ? catalogue_entry(value)->id : NULL;
    default:
        return WORDS[kind][value];
    }
}

/* -1 if the enumeration has no such word. */
static int value_of(enum kind kind, const json_t *word)
{
    for (unsigned value = 0; word_of(kind, value) != NULL; value++)
        if (text_is(word_of(kind, value), json_string_value(word)))
            return (int)value;
    return -1;
}

static json_t *encode_text(const char *text, bool null_if_empty)
{
    json_t *value = null_if_empty && text[0] == '\0' ? json_null() : json_string(text);
    return value != NULL ? value : json_string(text_printable(text).s);
}

static json_t *encode_object(const struct field *fields, const void *object);

static json_t *encode_list(const struct field *field, const char *item, int count)
{
    json_t *list = must(field->kind == MAP ? json_object() : json_array());
    for (; count > 0; count--, item += field->item_size) {
        json_t *value =
            field->members != NULL ? encode_object(field->members, item) : encode_text(item, false);
        if (field->kind == MAP)
            json_object_set_new(list, json_text(value, "name"), value);
        else
            json_array_append_new(list, value);
    }
    return list;
}

static json_t *encode_field(const struct field *field, const void *at, const void *other)
{
    switch (field->kind) {
    case TEXT:
    case TEXT_OR_NULL:
        return encode_text(at, field->kind == TEXT_OR_NULL);
    case FLAG:
        return json_boolean(*(const bool *)at);
    case ANSWER:
        return *(const enum answer *)at == ANSWER_UNKNOWN
                   ? json_null()
                   : json_boolean(*(const enum answer *)at == ANSWER_YES);
    case INTEGER:
        return *(const int64_t *)at >= 0 ? json_integer(*(const int64_t *)at) : json_null();
    case REAL:
        return *(const double *)at >= 0 ? json_real(*(const double *)at) : json_null();
    case OBJECT:
    case OBJECT_OR_NULL:
        return field->kind == OBJECT || *(const bool *)other ? encode_object(field->members, at)
                                                             : json_null();
    case LIST:
    case MAP:
        return encode_list(field, at, *(const int *)other);
    case KNOWN_ROLE:
        return json_string(*(const bool *)at ? role_name(*(const enum role *)other) : "Unknown");
    default:
        return encode_text(word_of(field->kind, *(const unsigned *)at), true);
    }
}

static json_t *encode_object(const struct field *fields, const void *object)
{
    json_t *json = must(json_object());
    for (const struct field *field = fields; field->key != NULL; field++)
        json_object_set_new(
            json, field->key,
            encode_field(field, (const char *)object + field->offset, (const char *)object + field->other));
    return json;
}

static void decode_text(const json_t *value, char *text, size_t size)
{
    text_format(text, size, "%s", json_is_string(value) ? json_string_value(value) : "");
}

static void decode_object(const struct field *fields, const json_t *json, void *object);

/* Gives the number of items. */
static int decode_list(const struct field *field, json_t *list, char *items)
{
    void *member = json_object_iter(list);
    size_t count = 0;
    for (; count * field->item_size < field->size; count++, member = json_object_iter_next(list, member)) {
        const json_t *value =
            field->kind == MAP ? json_object_iter_value(member) : json_array_get(list, count);
        if (value == NULL)
            break;
        if (field->members != NULL)
            decode_object(field->members, value, items + count * field->item_size);
        else
            decode_text(value, items + count * field->item_size, field->item_size);
    }
    return (int)count;
}

static void decode_field(const struct field *field, json_t *value, void *at, void *other)
{
    switch (field->kind) {
    case TEXT:
    case TEXT_OR_NULL:
        decode_text(value, at, field->size);
        break;
    case FLAG:
        *(bool *)at = json_is_true(value);
        break;
    case ANSWER:
        *(enum answer *)at = json_is_true(value)    ? ANSWER_YES
                             : json_is_false(value) ? ANSWER_NO
                                                    : ANSWER_UNKNOWN;
        break;
    case INTEGER:
        *(int64_t *)at = json_is_integer(value) ? json_integer_value(value) : -1;
        break;
    case REAL:
        *(double *)at = json_is_number(value) ? json_number_value(value) : -1;
        break;
    case OBJECT:
    case OBJECT_OR_NULL:
        decode_object(field->members, value, at);
        if (field->kind == OBJECT_OR_NULL)
            *(bool *)other = json_is_object(value);
        break;
    case LIST:
    case MAP:
        *(int *)other = decode_list(field, value, at);
        break;
    case KNOWN_ROLE:
        *(bool *)at = value_of(ROLE, value) >= 0;
        break;
    default:
        if (value_of(field->kind, value) >= 0)
            *(unsigned *)at = (unsigned)value_of(field->kind, value);
    }
}

/* The object begins as zeros. */
static void decode_object(const struct field *fields, const json_t *json, void *object)
{
    for (const struct field *field = fields; field->key != NULL; field++)
        decode_field(field, json_object_get(json, field->key), (char *)object + field->offset,
                     (char *)object + field->other);
}

struct pair_report *report_new(void)
{
    return must(calloc(1, sizeof(struct pair_report)));
}

void report_free(struct pair_report **report)
{
    if (*report != NULL)
        free((*report)->findings);
    free(*report);
    *report = NULL;
}

const struct qm_report *report_find(const struct pair_report *report, const char *name)
{
    for (int i = 0; report != NULL && i < report->qm_count; i++)
        if (text_is(report->qms[i].name, name))
            return &report->qms[i];
    return NULL;
}

void report_add_finding(struct pair_report *report, const json_t *finding, enum level severity)
{
    struct finding_report added = {0};
    decode_object(FINDING, finding, &added);
    added.severity = severity;
    report->findings = must(reallocarray(report->findings, (size_t)report->finding_count + 1, sizeof added));
    report->findings[report->finding_count++] = added;
}

json_t *report_to_json(const struct pair_report *report)
{
    static const struct field findings = {"findings", LIST, .members = FINDING,
                                          .item_size = sizeof(struct finding_report)};
    json_t *json = encode_object(PAIR, report);
    json_object_set_new(json, findings.key,
                        encode_list(&findings, (const char *)report->findings, report->finding_count));
    return json;
}

json_t *report_qm_to_json(const struct qm_report *qm)
{
    return encode_object(QM, qm);
}

json_t *report_clients_to_json(const struct clients_report *clients)
{
    return encode_object(CLIENTS, clients);
}

json_t *report_encryption_to_json(const struct encryption_report *encryption)
{
    return encode_object(ENCRYPTED, encryption);
}

struct encryption_report report_encryption_from_json(const json_t *json)
{
    struct encryption_report encryption = {0};
    decode_object(ENCRYPTED, json, &encryption);
    return encryption;
}

struct pair_report *report_from_json(const json_t *json)
{
    struct pair_report *report = report_new();
    decode_object(PAIR, json, report);
    FOR_EACH_ITEM (json_object_get(json, "findings"), index, finding) {
        bool error = value_of(LEVEL, json_object_get(finding, "severity")) == LEVEL_ERROR;
        report_add_finding(report, finding, error ? LEVEL_ERROR : LEVEL_WARNING);
    }
    return report;
}

enum answer report_served(enum outage cause)
{
    return cause == OUTAGE_UNKNOWN ? ANSWER_UNKNOWN : cause == OUTAGE_NONE ? ANSWER_YES : ANSWER_NO;
}
