/* Updates against a real BIND on loopback, which $NAMED names, and against servers that misbehave. */
#include "ops/dns/update.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ldns/ldns.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define SECRET "//9zZWNyZXQgb2YgdGhl//+AdGVzdHM="
#define OTHER_SECRET "b3RoZXIgc2VjcmV0IG9mIHRoZSB0ZXN0cw=="
#define PATIENCE_MS 30000

static const struct host_addresses BOTH = {"192.0.2.1", "2001:db8::1"};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int open_port(int *port)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    CHECK(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
          getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

static struct dns_name name_at(int port, const char *name, const char *zone, const char *key)
{
    struct dns_name dns;
    CHECK_OK(dns_name_parse((struct dns_words){name, "eth0", text_of("127.0.0.1:%d", port).s, zone, "7"},
                            &dns, &problem));
    CHECK_OK(tsig_key_parse(key, "key", &dns.key, &problem));
    return dns;
}

struct server {
    pid_t pid;
    int port;
};

static void server_stop(struct server *server)
{
    if (server->pid > 0)
        spawn_wait(server->pid, 0);
}
#define SERVER __attribute__((cleanup(server_stop))) struct server

static bool bind_start(struct server *server)
{
    static const char *const algorithms[] = {"md5", "sha1", "sha256", "sha512"};
    const char *program = getenv("NAMED");
    if (!check_that(program != NULL, __FILE__, __LINE__, "NAMED is not set; run this through 'make unit'"))
        return false;
    int placeholder = open_port(&server->port);
    file_close(&placeholder);
    FILE *out = must(fopen("named.conf", "we"));
    fprintf(out,
            "options { directory \".\"; listen-on port %d { 127.0.0.1; }; listen-on-v6 { none; }; pid-file "
            "none;\n"
            "  session-keyfile none; recursion no; notify no; dnssec-validation no; };\n"
            "controls { };\n"
            "key narrow { algorithm hmac-sha256; secret \"" SECRET "\"; };\n"
            "zone mq.test { type primary; file \"zone\"; update-policy { grant narrow name narrow.mq.test A "
            "AAAA;\n"
            "  grant *.keys zonesub A AAAA; }; };\n",
            server->port);
    for (size_t i = 0; i < COUNT(algorithms); i++)
        fprintf(out, "key %s.keys { algorithm hmac-%s; secret \"" SECRET "\"; };\n", algorithms[i],
                algorithms[i]);
    fclose(out);
    put_file("zone", "$TTL 60\n@ SOA ns admin 1 60 60 60 60\n@ NS ns\nns A 127.0.0.1\norders TXT kept\n"
                     "orders A 192.0.2.98\norders A 192.0.2.99\nalias CNAME orders\nchild NS ns\n");

    AUTO_CLOSE int log = open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    server->pid =
        spawn_start(ARGV(program, "-g", "-4", "-n", "1", "-c", "named.conf"), -1, log, log, &problem);
    if (!CHECK_OK(server->pid > 0))
        return false;
    for (int64_t deadline = clock_now() + PATIENCE_MS;;) {
        AUTO_FREE char *said = must(file_read("log", NULL));
        if (strstr(said, " running\n") != NULL)
            return true;
        if (strstr(said, "exiting") != NULL || !clock_retry(deadline, 20))
            return check_that(false, __FILE__, __LINE__, "named did not start: %s", said + strlen(said) / 2);
    }
}

static void append_answers(struct text *found, const struct dns_name *dns, ldns_rr_type type)
{
    ldns_pkt *query = must(ldns_pkt_query_new(ldns_dname_new_frm_str(dns->name), type, LDNS_RR_CLASS_IN, 0));
    ldns_pkt *answer = NULL;
    uint8_t *wire = NULL;
    uint8_t reply[4096];
    size_t size;
    ssize_t got = 0;
    struct sockaddr_in to = loopback(dns->port);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    CHECK(fd >= 0 && ldns_pkt2wire(&wire, query, &size) == LDNS_STATUS_OK &&
          sendto(fd, wire, size, 0, (struct sockaddr *)&to, sizeof to) > 0 &&
          poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS) == 1 &&
          (got = recv(fd, reply, sizeof reply, 0)) > 0 &&
          ldns_wire2pkt(&answer, reply, (size_t)got) == LDNS_STATUS_OK);
    for (size_t i = 0; answer != NULL && i < ldns_pkt_ancount(answer); i++) {
        const ldns_rr *record = ldns_rr_list_rr(ldns_pkt_answer(answer), i);
        AUTO_FREE char *value = ldns_rdf2str(ldns_rr_rdf(record, 0));
        TEXT_APPEND(found->s, "%s/%u ", value, ldns_rr_ttl(record));
    }
    free(wire);
    ldns_pkt_free(query);
    ldns_pkt_free(answer);
}

/* Each A, AAAA and TXT record, with its TTL. */
static struct text records_of(const struct dns_name *dns)
{
    struct text found = {""};
    append_answers(&found, dns, LDNS_RR_TYPE_A);
    append_answers(&found, dns, LDNS_RR_TYPE_AAAA);
    append_answers(&found, dns, LDNS_RR_TYPE_TXT);
    return found;
}

TEST(an_update_replaces_the_addresses_and_nothing_else)
{
    SERVER server = {0};
    REQUIRE(bind_start(&server));
    struct dns_name dns = name_at(server.port, "orders.mq.test", "mq.test", "sha256.keys:" SECRET);
    static const struct {
        struct host_addresses addresses;
        const char *records;
    } steps[] = {
        {{"192.0.2.1", "2001:db8::1"}, "192.0.2.1/7 2001:db8::1/7 \"kept\"/60 "},
        {{"192.0.2.2", ""}, "192.0.2.2/7 \"kept\"/60 "},
        {{"192.0.2.2", ""}, "192.0.2.2/7 \"kept\"/60 "},
        {{"", "2001:db8::2"}, "2001:db8::2/7 \"kept\"/60 "},
        {{"", ""}, "\"kept\"/60 "},
    };
    for (size_t i = 0; i < COUNT(steps); i++) {
        CHECK_OK(dns_update(&dns, &steps[i].addresses, PATIENCE_MS, &problem));
        CHECK_TEXT(records_of(&dns).s, steps[i].records);
    }
}

TEST(every_form_of_key_and_every_algorithm_signs)
{
    static const char *const keys[] = {
        "key \"SHA512.keys\" {\n\talgorithm hmac-sha512;\n\tsecret \"" SECRET "\";\n};\n",
        "key:\n  - id: sha1.keys\n    algorithm: hmac-sha1\n    secret: " SECRET "\n",
        "hmac-md5:md5.keys:" SECRET,
        "sha256.keys.:" SECRET,
    };
    SERVER server = {0};
    REQUIRE(bind_start(&server));
    for (size_t i = 0; i < COUNT(keys); i++) {
        check_row("%s", keys[i]);
        struct dns_name dns = name_at(server.port, text_of("qm%zu.mq.test", i).s, NULL, keys[i]);
        REQUIRE(CHECK_OK(dns_find_zone(&dns, PATIENCE_MS, &problem)));
        CHECK_OK(dns_update(&dns, &BOTH, PATIENCE_MS, &problem));
        CHECK_TEXT(records_of(&dns).s, "192.0.2.1/7 2001:db8::1/7 ");
    }
}

TEST(the_server_names_the_zone)
{
    struct text longest = text_of("%063d.%063d.%063d.%053d.mq.test", 1, 2, 3, 4);
    const char *const names[] = {"orders.mq.test", "new.below.mq.test", "mq.test", longest.s};
    SERVER server = {0};
    REQUIRE(bind_start(&server));
    for (size_t i = 0; i < COUNT(names); i++) {
        check_row("%s", names[i]);
        struct dns_name dns = name_at(server.port, names[i], NULL, "hmac-sha512:sha512.keys:" SECRET);
        REQUIRE(CHECK_OK(dns_find_zone(&dns, PATIENCE_MS, &problem)));
        CHECK_TEXT(dns.zone, "mq.test");
        CHECK_OK(dns_update(&dns, &BOTH, PATIENCE_MS, &problem));
    }
}

TEST(each_refusal_has_its_cause)
{
    static const struct {
        const char *name, *zone, *key;
        enum fault kind;
        const char *cause;
    } rows[] = {
        {"a.mq.test", "mq.test", "sha256.keys:" OTHER_SECRET, FAULT_DENIED, "another secret for the key"},
        {"a.mq.test", NULL, "sha256.keys:" OTHER_SECRET, FAULT_DENIED, "another secret for the key"},
        {"a.mq.test", "mq.test", "unknown:" SECRET, FAULT_DENIED, "no key of that name and algorithm"},
        {"a.mq.test", "mq.test", "hmac-sha512:narrow:" SECRET, FAULT_DENIED,
         "no key of that name and algorithm"},
        {"a.mq.test", "mq.test", "narrow:" SECRET, FAULT_DENIED, "refuses the update"},
        {"a.other.test", "other.test", "narrow:" SECRET, FAULT_REFUSED, "does not hold the zone"},
        {"a.other.test", NULL, "narrow:" SECRET, FAULT_REFUSED, "will not say which zone"},
        {"a.child.mq.test", NULL, "narrow:" SECRET, FAULT_REFUSED, "holds no zone that has the name"},
        {"alias.mq.test", "mq.test", "sha256.keys:" SECRET, FAULT_REFUSED, "has a CNAME record"},
        {"alias.mq.test", NULL, "sha256.keys:" SECRET, FAULT_REFUSED, "gives a CNAME record"},
    };
    SERVER server = {0};
    REQUIRE(bind_start(&server));
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("row %zu", i);
        struct dns_name dns = name_at(server.port, rows[i].name, rows[i].zone, rows[i].key);
        bool done = rows[i].zone != NULL ? dns_update(&dns, &BOTH, PATIENCE_MS, &problem)
                                         : dns_find_zone(&dns, PATIENCE_MS, &problem);
        CHECK_LACKS(problem.text, dns.key.secret);
        CHECK_FAILS(done, rows[i].kind, rows[i].cause);
    }
    struct dns_name granted = name_at(server.port, "narrow.mq.test", "mq.test", "narrow:" SECRET);
    CHECK_OK(dns_update(&granted, &BOTH, PATIENCE_MS, &problem));
}

TEST(a_server_that_is_silent_or_gone)
{
    int port;
    int fd = open_port(&port);
    struct dns_name dns = name_at(port, "a.mq.test", "mq.test", "k:" SECRET);
    CHECK_FAILS(dns_update(&dns, &BOTH, 50, &problem), FAULT_TIMEOUT, "does not answer");
    file_close(&fd);
    CHECK_FAILS(dns_update(&dns, &BOTH, PATIENCE_MS, &problem), FAULT_UNAVAILABLE, "cannot be reached");
}

struct pretence {
    const char *secret; /* NULL for no signature */
    const char *algorithm;
    bool bound; /* to the request's signature */
};

/* Answers one request with noise, and then with success. */
static void pretend(int fd, struct pretence how)
{
    uint8_t received[4096];
    struct sockaddr_in from;
    socklen_t from_size = sizeof from;
    ldns_pkt *request;
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS);
    ssize_t got = recvfrom(fd, received, sizeof received, MSG_DONTWAIT, (struct sockaddr *)&from, &from_size);
    if (got <= 0 || ldns_wire2pkt(&request, received, (size_t)got) != LDNS_STATUS_OK)
        _exit(1);
    sendto(fd, "noise", 5, 0, (struct sockaddr *)&from, from_size);
    sendto(fd, received, (size_t)got, 0, (struct sockaddr *)&from, from_size);

    ldns_pkt *answer = must(ldns_pkt_new());
    ldns_pkt_set_id(answer, ldns_pkt_id(request));
    ldns_pkt_set_qr(answer, true);
    ldns_pkt_set_opcode(answer, LDNS_PACKET_UPDATE);
    if (how.secret != NULL)
        ldns_pkt_tsig_sign(answer, "k", how.secret, 300, how.algorithm,
                           how.bound ? ldns_rr_rdf(ldns_pkt_tsig(request), 3) : NULL);
    uint8_t *wire;
    size_t size;
    _exit(ldns_pkt2wire(&wire, answer, &size) != LDNS_STATUS_OK ||
          sendto(fd, wire, size, 0, (struct sockaddr *)&from, from_size) < 0);
}

TEST(only_an_answer_that_is_signed_for_this_request_is_success)
{
    static const struct pretence rows[] = {
        {SECRET, "hmac-sha256.", true},       {NULL, NULL, false},          {SECRET, "hmac-sha256.", false},
        {OTHER_SECRET, "hmac-sha256.", true}, {SECRET, "hmac-sha1.", true},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("row %zu", i);
        SERVER server = {0};
        AUTO_CLOSE int fd = open_port(&server.port);
        struct dns_name dns = name_at(server.port, "a.mq.test", "mq.test", "k:" SECRET);
        server.pid = fork();
        if (server.pid == 0)
            pretend(fd, rows[i]);
        if (i == 0)
            CHECK_OK(dns_update(&dns, &BOTH, PATIENCE_MS, &problem));
        else
            CHECK_FAILS(dns_update(&dns, &BOTH, PATIENCE_MS, &problem), FAULT_FAILED,
                        "has not signed its answer");
    }
}
