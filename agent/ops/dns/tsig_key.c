#include "ops/dns/tsig_key.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"

#define DEFAULT_ALGORITHM "hmac-sha256"
#define MD5_ALGORITHM "hmac-md5.sig-alg.reg.int"
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define SECOND_KEY "a second key begins here; give a file that has only one"

typedef bool field_fn(struct tsig_key *key, const char *value, struct error *err);

static bool set_name(struct tsig_key *key, const char *value, struct error *err)
{
    return domain_parse(value, key->name) ||
           FAIL(err, FAULT_USAGE, "the key's name is not valid; " DOMAIN_RULE);
}

/* ldns has no hmac-sha224, and misspells hmac-sha384. */
static bool set_algorithm(struct tsig_key *key, const char *value, struct error *err)
{
    static const char *const known[] = {"hmac-sha256", "hmac-sha512", "hmac-sha1", MD5_ALGORITHM};
    char name[DOMAIN_SIZE];
    int index = domain_parse(value, name)
                    ? text_index(text_is(name, "hmac-md5") ? MD5_ALGORITHM : name, known, COUNT(known))
                    : -1;
    if (index < 0)
        return FAIL(err, FAULT_USAGE,
                    "the algorithm is not supported; make a key for hmac-sha256, hmac-sha512, hmac-sha1 or "
                    "hmac-md5");
    return TEXT_COPY(key->algorithm, known[index]);
}

static bool is_base64(const char *text)
{
    size_t digits = strspn(text, BASE64);
    size_t padding = strspn(text + digits, "=");
    if (digits == 0 || padding > 2 || text[digits + padding] != '\0' || (digits + padding) % 4 != 0)
        return false;
    size_t last = strcspn(BASE64, (char[]){text[digits - 1], '\0'});
    return last % (1U << (2 * padding)) == 0; /* the bits that are left over */
}

static bool set_secret(struct tsig_key *key, const char *value, struct error *err)
{
    size_t length = 0;
    for (; *value != '\0'; value++) {
        if (isspace((unsigned char)*value))
            continue;
        if (length == TSIG_SECRET_MAX)
            return FAIL(err, FAULT_USAGE, "the secret has more than %d characters; make a shorter key",
                        TSIG_SECRET_MAX);
        key->secret[length++] = *value;
    }
    key->secret[length] = '\0';
    return is_base64(key->secret) ||
           FAIL(err, FAULT_USAGE, "the secret is not base64; copy all of it, with any '=' at its end");
}

bool tsig_key_make(const char *algorithm, const char *name, const char *secret, struct tsig_key *key,
                   struct error *err)
{
    *key = (struct tsig_key){0};
    return set_algorithm(key, algorithm, err) && set_name(key, name, err) && set_secret(key, secret, err);
}

struct scanner {
    const char *next;
    const char *place; /* of the word; at the end, of the last one */
    bool ended;
    char word[2 * TSIG_SECRET_MAX];
    struct error *err;
};

static bool refuse(const struct scanner *scanner, const char *cause)
{
    return FAIL(scanner->err, FAULT_USAGE, "%s", cause);
}

static bool skip_comments(struct scanner *scanner, bool slashes)
{
    for (;;) {
        scanner->next += strspn(scanner->next, " \t\r\n");
        if (*scanner->next == '#' || (slashes && text_starts(scanner->next, "//"))) {
            scanner->next += strcspn(scanner->next, "\r\n");
        } else if (text_starts(scanner->next, "/*")) {
            const char *end = strstr(scanner->next + 2, "*/");
            if (end == NULL) {
                scanner->place = scanner->next;
                return refuse(scanner, "the comment has no end; close it with */");
            }
            scanner->next = end + 2;
        } else {
            return true;
        }
    }
}

/* slashes: two of them begin a comment here, and not a secret. */
static bool scan(struct scanner *scanner, bool slashes)
{
    if (!skip_comments(scanner, slashes))
        return false;
    const char *start = scanner->next;
    scanner->word[0] = '\0';
    scanner->ended = *start == '\0';
    if (scanner->ended)
        return true;
    scanner->place = start;
    size_t quotes = *start == '"';
    size_t length = quotes                          ? strcspn(start + 1, "\";")
                    : strchr("{};", *start) != NULL ? 1
                                                    : strcspn(start, " \t\r\n{};\"#");
    if (quotes && start[1 + length] != '"')
        return refuse(scanner, "the quotation has no end; close it with \"");
    if (!TEXT_FORMAT(scanner->word, "%.*s", (int)length, start + quotes))
        return refuse(scanner, "a word is too long for any part of a key; check that this is the key's file");
    scanner->next += length + 2 * quotes;
    return true;
}

static bool at(const struct scanner *scanner, const char *word)
{
    return strcasecmp(scanner->word, word) == 0;
}

/* What is missing belongs to the line of the word before. */
static bool expect(struct scanner *scanner, const char *word)
{
    const char *before = scanner->place;
    if (!scan(scanner, true))
        return false;
    if (at(scanner, word))
        return true;
    scanner->place = before;
    return FAIL(scanner->err, FAULT_USAGE, "a '%s' is missing; add it", word);
}

static bool take_value(struct scanner *scanner, struct tsig_key *key, const char *present, field_fn *set,
                       bool same_line)
{
    const char *before = scanner->place;
    if (present[0] != '\0')
        return refuse(scanner, "this is given twice; keep one key, with one algorithm and one secret");
    if (!scan(scanner, !same_line))
        return false;
    bool in_place = !same_line || scanner->place < strchrnul(before, '\n');
    if (!scanner->ended && !at(scanner, ";") && !at(scanner, "{") && in_place)
        return set(key, scanner->word, scanner->err);
    scanner->place = before;
    return refuse(scanner, "the value is missing; add it");
}

static bool check_whole(const struct scanner *scanner, const struct tsig_key *key)
{
    const char *lack = key->name[0] == '\0'        ? "id"
                       : key->algorithm[0] == '\0' ? "algorithm"
                       : key->secret[0] == '\0'    ? "secret"
                                                   : NULL;
    return lack == NULL || FAIL(scanner->err, FAULT_USAGE, "the key has no %s; add it", lack);
}

static bool check_end(struct scanner *scanner)
{
    if (!scan(scanner, true))
        return false;
    bool another = at(scanner, "key") || strchr(scanner->word, ':') != NULL;
    return scanner->ended ||
           refuse(scanner,
                  another ? SECOND_KEY : "something follows the key; give a file that has only the key");
}

static bool parse_bind(struct scanner *scanner, struct tsig_key *key)
{
    if (!take_value(scanner, key, key->name, set_name, false) || !expect(scanner, "{"))
        return false;
    while (scan(scanner, true)) {
        if (at(scanner, "}"))
            return check_whole(scanner, key) && expect(scanner, ";") && check_end(scanner);
        bool taken = at(scanner, "algorithm") ? take_value(scanner, key, key->algorithm, set_algorithm, false)
                     : at(scanner, "secret")  ? take_value(scanner, key, key->secret, set_secret, false)
                     : scanner->ended
                         ? refuse(scanner, "the key has no end; close it with };")
                         : refuse(scanner, "a key has only 'algorithm' and 'secret'; check the spelling");
        if (!taken || !expect(scanner, ";"))
            return false;
    }
    return false;
}

static bool parse_knot(struct scanner *scanner, struct tsig_key *key)
{
    if (!expect(scanner, "-"))
        return false;
    while (scan(scanner, true)) {
        if (scanner->ended)
            return check_whole(scanner, key);
        if (at(scanner, "comment:"))
            scanner->next += strcspn(scanner->next, "\r\n");
        else if (at(scanner, "-") || at(scanner, "key:"))
            return refuse(scanner, SECOND_KEY);
        else if (!(at(scanner, "id:")          ? take_value(scanner, key, key->name, set_name, true)
                   : at(scanner, "algorithm:") ? take_value(scanner, key, key->algorithm, set_algorithm, true)
                   : at(scanner, "secret:")
                       ? take_value(scanner, key, key->secret, set_secret, true)
                       : refuse(scanner,
                                "a key has only 'id: ', 'algorithm: ' and 'secret: '; check the spelling")))
            return false;
    }
    return false;
}

static bool parse_line(struct scanner *scanner, struct tsig_key *key)
{
    char *secret = strrchr(scanner->word, ':');
    if (secret == NULL || secret[1] == '\0')
        return refuse(scanner,
                      "no key begins here; give the output of tsig-keygen or 'keymgr -t', or one line of "
                      "[algorithm:]name:secret");
    *secret++ = '\0';
    char *name = strchr(scanner->word, ':');
    if (name != NULL)
        *name++ = '\0';
    return tsig_key_make(name != NULL ? scanner->word : DEFAULT_ALGORITHM,
                         name != NULL ? name : scanner->word, secret, key, scanner->err) &&
           check_end(scanner);
}

bool tsig_key_parse(const char *text, const char *file, struct tsig_key *key, struct error *err)
{
    struct error why;
    struct scanner scanner = {.next = encoding_skip_bom(text), .place = text, .err = &why};
    *key = (struct tsig_key){0};
    bool parsed = encoding_check(text, strlen(text), "this", &why) && scan(&scanner, true) &&
                  (at(&scanner, "key")    ? parse_bind(&scanner, key)
                   : at(&scanner, "key:") ? parse_knot(&scanner, key)
                                          : parse_line(&scanner, key));
    int line = 1;
    for (const char *c = text; c < scanner.place; c++)
        line += *c == '\n';
    return parsed || FAIL(err, FAULT_USAGE, "%s, line %d: %s", text_printable(file).s, line, why.text);
}

bool tsig_key_read(const char *path, struct tsig_key *key, struct error *err)
{
    if (strpbrk(path, ":={") != NULL && !file_exists(path))
        return FAIL(
            err, FAULT_NOT_FOUND,
            "the key's file does not exist; if that was the key itself, put it in a file or on standard "
            "input, where other users cannot see it");
    AUTO_FREE char *text = file_read_input(&path, err);
    return text != NULL && tsig_key_parse(text, path, key, err);
}
