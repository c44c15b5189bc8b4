#include "ops/doctor/redact.h"
#include "tests/unit/check.h"

#define X SCRUBBED

static void check_rows(const char *const (*rows)[2], size_t count)
{
    json_auto_t *secrets = json_pack("{sb sb sb sb sb sb sb}", "lilac walrus", 1, "walrus tusks", 1, "abc", 1,
                                     "1", 1, "true", 1, "6379", 1, "", 1);
    for (size_t i = 0; i < count; i++) {
        check_row("%s", rows[i][0]);
        AUTO_FREE char *clean = redact_text(rows[i][0], secrets);
        CHECK_TEXT(clean, rows[i][1] != NULL ? rows[i][1] : rows[i][0]);
    }
}

TEST(secrets_go)
{
    static const char *const rows[][2] = {
        {"xlilac walrusx, abc and abcd", "x" X "x, " X " and abcd"},
        {"lilac walrus tusks", X},
        {"old 0123456789abcdef0123456789abcdef.", "old " X "."},
        {"key c2VjcmV0LU5PVC1SRUFMLWtleS8rZm9yLXRlc3RzLTE=", "key " X "="},
        {"  shared-secret   \t\"s p\";", "  shared-secret   \t\"" X "\";"},
        {"drbdsetup --shared-secret=sp --x", "drbdsetup --shared-secret=" X " --x"},
        {"{\"Password\": \"s p\", \"port\": 2}", "{\"Password\": \"" X "\", \"port\": 2}"},
        {"fence --password sp -v\nrequirepass sp\n", "fence --password " X " -v\nrequirepass " X "\n"},
        {"amqp://me:s@p@host/x", "amqp://" X "@host/x"},
        {"-----BEGIN EC PRIVATE KEY-----\nAA\n-----END EC", "-----BEGIN EC PRIVATE KEY-----" X "-----END EC"},
        {"-----BEGIN PRIVATE KEY-----\nAA", "-----BEGIN PRIVATE KEY-----" X},
        {"++ <nvpair id=\"f-1\" name=\"p\" value=\"s p\"/>",
         "++ <nvpair id=\"f-1\" name=\"p\" value=\"" X "\"/>"},
        {"+ /cib/primitive[@id='f']/nvpair[@id='f-1']:  @value=s p\nnext",
         "+ /cib/primitive[@id='f']/nvpair[@id='f-1']:  @value=" X "\nnext"},
        {"<nvpair id=\"mqha-a\" value=\"a\"/><nvpair value='b'/>",
         "<nvpair id=\"mqha-a\" value=\"a\"/><nvpair value='" X "'/>"},
    };
    check_rows(rows, COUNT(rows));
}

TEST(what_support_needs_stays)
{
    static const char *const rows[][2] = {
        {"", NULL},
        {"    token: 1000\n port 6379 is true for 1", NULL},
        {"the secret is wrong; run 'mqha password QM'", NULL},
        {"/var/lib/mqha/volumes/ORDERS/data/appendonlydir/Appendonly", NULL},
        {"uid 0123456789abcdef http://host/a@b", NULL},
        {"<nvpair id=\"status-1-master-x\" name=\"master-x\" value=\"100\"/>", NULL},
        {"-----BEGIN CERTIFICATE-----\nAA", NULL},
    };
    check_rows(rows, COUNT(rows));
}
