#include <string.h>

#include "base/file.h"
#include "ops/dns/tsig_key.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

/* Its slashes would begin a comment elsewhere. */
#define SECRET "//9zZWNyZXQgb2YgdGhl//+AdGVzdHM="
#define BOM "\xef\xbb\xbf"
#define CLAUSE "key \"orders\" {\n\talgorithm hmac-sha256;\n\tsecret \"" SECRET "\";\n};\n"
#define KNOT "key:\n  - id: orders\n    algorithm: hmac-sha256\n    secret: " SECRET "\n"

static struct text parsed(const char *text)
{
    struct tsig_key key;
    CHECK_OK(tsig_key_parse(text, "f", &key, &problem));
    return text_of("%s %s %s", key.algorithm, key.name, key.secret);
}

TEST(every_form_and_spelling_reads_the_same)
{
    static const char *const files[] = {
        CLAUSE,
        BOM "KEY Orders. {\r\n Secret \"" SECRET "\" ;\r\n ALGORITHM \"HMAC-SHA256\";\r\n} ;\r\n\r\n",
        "# one\n// two\n/* three\n key \"x\" { */key\"orders\"{algorithm hmac-sha256; // "
        "four\nsecret\"" SECRET "\";}; # five",
        "key orders { algorithm hmac-sha256.; secret \"//9zZWNyZXQgb2Yg\n  dGhl//+AdGVzdHM=\"; };",
        "# hmac-sha256:orders:" SECRET "\n" KNOT,
        BOM "# old:AAAA\r\nKey:\r\n- Secret: \"" SECRET
            "\" # new\r\n\r\n  ID: ORDERS.\r\n  comment: a \"key; {\r\n"
            "  algorithm:\tHmac-Sha256",
        "hmac-sha256:orders:" SECRET,
        "orders:" SECRET "\n",
        BOM "# a\r\n\r\n  HMAC-SHA256:Orders.:" SECRET "  # b\r\n// c\r\n",
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        check_row("%s", files[i]);
        CHECK_TEXT(parsed(files[i]).s, "hmac-sha256 orders " SECRET);
    }
}

TEST(algorithms_and_names)
{
    CHECK_TEXT(parsed("hmac-md5:k:AAAA").s, "hmac-md5.sig-alg.reg.int k AAAA");
    CHECK_TEXT(parsed("HMAC-MD5.SIG-ALG.REG.INT.:k:AAAA").s, "hmac-md5.sig-alg.reg.int k AAAA");
    CHECK_TEXT(parsed("hmac-sha1:a_b.c-d:AA==").s, "hmac-sha1 a_b.c-d AA==");
    CHECK_TEXT(parsed("hmac-sha512:k:AAE=").s, "hmac-sha512 k AAE=");
    CHECK_TEXT(parsed("key:AAAA").s, "hmac-sha256 key AAAA");
}

TEST(mistakes_have_their_line_and_never_the_secret)
{
    static const char *const rows[][2] = {
        {"", "f, line 1: no key begins here"},
        {"# only\n\n" SECRET "x", "no key begins here"},
        {"\n\nzZWNyZXQ", "f, line 3: no key begins here"},
        {"orders:", "f, line 1: no key begins here"},
        {"\xff\xfek", "f, line 1: this is saved as UTF-16"},
        {"\nhmac-sha384:orders:" SECRET, "f, line 2: the algorithm is not supported"},
        {"hmac-sha224:orders:" SECRET, "the algorithm is not supported"},
        {"hmac-sha256-128:orders:" SECRET, "the algorithm is not supported"},
        {"zZWNyZXQ=:orders:hmac-sha256", "the algorithm is not supported"},
        {"hmac-sha256:zZWNyZXQ=:orders", "the key's name is not valid"},
        {"a:b:c:" SECRET, "the algorithm is not supported"},
        {":" SECRET, "the key's name is not valid"},
        {"orders:zZWNyZXQgb2", "the secret is not base64"},
        {"orders:zZWNyZXQAB==", "the secret is not base64"},
        {"orders:zZWNyZXQ=AAA", "the secret is not base64"},
        {"orders:zZWNyZXQ\302\240AA", "the secret is not base64"},
        {"orders:" SECRET "\nother:" SECRET, "f, line 2: a second key begins here"},
        {"orders:" SECRET " zZWNyZXQ", "f, line 1: something follows the key"},
        {CLAUSE CLAUSE, "f, line 5: a second key begins here"},
        {CLAUSE "options { };", "f, line 5: something follows the key"},
        {"key {", "f, line 1: the value is missing"},
        {"key k\nalgorithm", "f, line 1: a '{' is missing"},
        {"key k {\nalgorithm hmac-sha256\nsecret \"" SECRET "\";\n};", "f, line 2: a ';' is missing"},
        {"key k {\nalgorithm hmac-sha256;\nsecret \"" SECRET ";\n};", "f, line 3: the quotation has no end"},
        {"key k {\nalgorithm hmac-sha256;\nsecret \"\";\n};", "f, line 3: the secret is not base64"},
        {"key k {\nalgorithm hmac-sha256;\n\"" SECRET "\";\n};", "f, line 3: a key has only"},
        {"key k {\nalgorithm hmac-sha256;\n};", "f, line 3: the key has no secret"},
        {"key k {\nsecret \"" SECRET "\";\n};", "f, line 3: the key has no algorithm"},
        {"key k {\nsecret \"" SECRET "\";\nsecret AAAA;", "f, line 3: this is given twice"},
        {"key k {\nsecret \"" SECRET "\";\n", "f, line 2: the key has no end"},
        {"key k {\n\n/* " SECRET "\n", "f, line 3: the comment has no end"},
        {KNOT "  - id: other\n", "f, line 5: a second key begins here"},
        {KNOT KNOT, "f, line 5: a second key begins here"},
        {KNOT "acl:\n", "f, line 5: a key has only"},
        {"key:\n  id: k\n", "f, line 1: a '-' is missing"},
        {"key:\n  - id:\n    secret: " SECRET, "f, line 2: the value is missing"},
        {"key:\n  - id: k\n    secret:" SECRET, "f, line 3: a key has only"},
        {"key:\n  - algorithm: hmac-sha256\n    secret: " SECRET, "f, line 3: the key has no id"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        bool done = tsig_key_parse(rows[i][0], "f", &(struct tsig_key){0}, &problem);
        CHECK(strcasestr(problem.text, "zZWNyZXQ") == NULL);
        CHECK_FAILS(done, FAULT_USAGE, rows[i][1]);
    }
}

TEST(the_longest_secret)
{
    char text[4 * TSIG_SECRET_MAX] = "k:";
    struct tsig_key key;
    memset(text + 2, 'A', TSIG_SECRET_MAX);
    CHECK_OK(tsig_key_parse(text, "f", &key, &problem));
    CHECK_TEXT(key.secret, text + 2);
    memset(text + 2, 'A', TSIG_SECRET_MAX + 4);
    CHECK_FAILS(tsig_key_parse(text, "f", &key, &problem), FAULT_USAGE, "more than 512 characters");
    memset(text + 2, 'A', sizeof text - 3);
    CHECK_FAILS(tsig_key_parse(text, "f", &key, &problem), FAULT_USAGE, "a word is too long");
}

TEST(files)
{
    struct tsig_key key;
    put_file("a:b", CLAUSE);
    CHECK_OK(tsig_key_read("a:b", &key, &problem));
    CHECK_TEXT(key.secret, SECRET);
    CHECK_FAILS(tsig_key_read("absent", &key, &problem), FAULT_NOT_FOUND, "absent does not exist");
    CHECK_OK(file_write_bytes("wide", "k\0e\0y\0", 6, 0600, &problem));
    CHECK_FAILS(tsig_key_read("wide", &key, &problem), FAULT_USAGE, "UTF-16");

    CHECK(!tsig_key_read("orders:" SECRET, &key, &problem));
    CHECK_HAS(problem.text, "if that was the key itself");
    CHECK_LACKS(problem.text, SECRET);
}
