#include "ops/dns/update.h"

#include <errno.h>
#include <ldns/ldns.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/ip.h"
#include "base/lazy.h"

#define FUDGE_S 300
#define ANSWER_MAX 4096

enum tsig_field {
    TSIG_ALGORITHM = 0,
    TSIG_MAC = 3,
    TSIG_ERROR = 5,
    TSIG_FIELDS = 7,
};

enum tsig_error {
    TSIG_BAD_SIGNATURE = 16,
    TSIG_BAD_KEY,
    TSIG_BAD_TIME,
};

static void packet_free(ldns_pkt **packet)
{
    LDNS(ldns_pkt_free)(*packet);
}
#define AUTO_PACKET __attribute__((cleanup(packet_free)))

static bool server_error(const struct dns_name *dns, enum fault kind, const char *what, struct error *err)
{
    return FAIL(err, kind, "the DNS server %s %s", dns_name_server(dns).s, what);
}

static bool unreachable(const struct dns_name *dns, struct error *err)
{
    return server_error(
        dns, FAULT_UNAVAILABLE,
        text_of("cannot be reached (%s); check that it runs, and the route to it", strerror(errno)).s, err);
}

static bool sign_and_send(const struct dns_name *dns, int fd, ldns_pkt *request, struct error *err)
{
    uint8_t *wire = NULL;
    size_t size = 0;
    LDNS(ldns_pkt_set_random_id)(request);
    ldns_status status = LDNS(ldns_pkt_tsig_sign)(request, dns->key.name, dns->key.secret, FUDGE_S,
                                                  text_of("%s.", dns->key.algorithm).s, NULL);
    if (status == LDNS_STATUS_OK)
        status = LDNS(ldns_pkt2wire)(&wire, request, &size);
    if (status != LDNS_STATUS_OK)
        return FAIL(err, FAULT_FAILED, "ldns cannot sign with %s (%s); make a key for hmac-sha256",
                    dns->key.algorithm, LDNS(ldns_get_errorstr_by_id)(status));
    bool sent = send(fd, wire, size, 0) >= 0 || unreachable(dns, err);
    free(wire);
    return sent;
}

/* A server that rejects the key cannot sign its answer. */
static bool check_key_accepted(const struct dns_name *dns, const ldns_rr *signature, struct error *err)
{
    switch (LDNS(ldns_rdf2native_int16)(LDNS(ldns_rr_rdf)(signature, TSIG_ERROR))) {
    case 0:
        return true;
    case TSIG_BAD_SIGNATURE:
        return server_error(dns, FAULT_DENIED,
                            "has another secret for the key (BADSIG); give the one that it has", err);
    case TSIG_BAD_KEY:
        return server_error(dns, FAULT_DENIED,
                            "has no key of that name and algorithm (BADKEY); give one that it has", err);
    case TSIG_BAD_TIME:
        return server_error(dns, FAULT_DENIED,
                            "and this appliance differ by over 5 minutes (BADTIME); set both clocks", err);
    default:
        return server_error(dns, FAULT_DENIED, "rejects the signature; its log says why", err);
    }
}

static bool check_code(const struct dns_name *dns, const ldns_pkt *answer, struct error *err)
{
    ldns_pkt_rcode code = LDNS(ldns_pkt_get_rcode)(answer);
    bool update = LDNS(ldns_pkt_get_opcode)(answer) == LDNS_PACKET_UPDATE;
    if (code == LDNS_RCODE_NOERROR || (code == LDNS_RCODE_NXDOMAIN && !update))
        return true;
    if (code == LDNS_RCODE_YXRRSET)
        return server_error(dns, FAULT_REFUSED,
                            "has a CNAME record for the name; delete that, or choose another name", err);
    if (code == LDNS_RCODE_REFUSED && update)
        return server_error(
            dns, FAULT_DENIED,
            "refuses the update (REFUSED); let the key change the name's A and AAAA records there", err);
    if (code == LDNS_RCODE_REFUSED)
        return server_error(
            dns, FAULT_REFUSED,
            "will not say which zone has the name (REFUSED); check the name, and that this is its "
            "zone's primary server",
            err);
    if (code == LDNS_RCODE_NOTAUTH || code == LDNS_RCODE_NOTZONE)
        return server_error(dns, FAULT_REFUSED,
                            "does not hold the zone; check the zone, and that this is its primary server",
                            err);
    AUTO_FREE char *name = must(LDNS(ldns_pkt_rcode2str)(code));
    return server_error(dns, FAULT_FAILED, text_of("answers %s; its log says why", name).s, err);
}

static bool check_answer(const struct dns_name *dns, const ldns_pkt *request, ldns_pkt *answer,
                         const uint8_t *wire, size_t size, struct error *err)
{
    const ldns_rr *ours = LDNS(ldns_pkt_tsig)(request);
    const ldns_rr *theirs = LDNS(ldns_pkt_tsig)(answer);
    bool whole = theirs != NULL && LDNS(ldns_rr_rd_count)(theirs) == TSIG_FIELDS;
    if ((whole && !check_key_accepted(dns, theirs, err)) || !check_code(dns, answer, err))
        return false;
    /* ldns would trust the algorithm that the answer names. */
    return (whole &&
            LDNS(ldns_dname_compare)(LDNS(ldns_rr_rdf)(theirs, TSIG_ALGORITHM),
                                     LDNS(ldns_rr_rdf)(ours, TSIG_ALGORITHM)) == 0 &&
            LDNS(ldns_pkt_tsig_verify)(answer, wire, size, dns->key.name, dns->key.secret,
                                       LDNS(ldns_rr_rdf)(ours, TSIG_MAC))) ||
           server_error(
               dns, FAULT_FAILED,
               "has not signed its answer with the key; check that nothing else answers in its place", err);
}

/* NULL unless it is an answer to the request. */
static ldns_pkt *decode(const ldns_pkt *request, const uint8_t *wire, size_t size)
{
    ldns_pkt *packet = NULL;
    if (LDNS(ldns_wire2pkt)(&packet, wire, size) != LDNS_STATUS_OK)
        return NULL;
    if (LDNS(ldns_pkt_qr)(packet) && LDNS(ldns_pkt_id)(packet) == LDNS(ldns_pkt_id)(request))
        return packet;
    LDNS(ldns_pkt_free)(packet);
    return NULL;
}

/* The caller frees *answer, also after a failure. */
static bool exchange(const struct dns_name *dns, ldns_pkt *request, int wait_ms, ldns_pkt **answer,
                     struct error *err)
{
    struct in6_addr ip = ip_of(dns->server);
    union ip_socket_address server = ip_socket_address(&ip, dns->port);
    AUTO_CLOSE int fd = socket(ip_family(&ip), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, &server.any, sizeof server) != 0)
        return unreachable(dns, err);
    if (!sign_and_send(dns, fd, request, err))
        return false;
    for (int64_t deadline = clock_now() + wait_ms; clock_left(deadline) > 0;) {
        uint8_t wire[ANSWER_MAX];
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, clock_left(deadline));
        ssize_t size = recv(fd, wire, sizeof wire, 0);
        if (size < 0 && errno != EAGAIN)
            return unreachable(dns, err);
        if (size > 0 && (*answer = decode(request, wire, (size_t)size)) != NULL)
            return check_answer(dns, request, *answer, wire, (size_t)size, err);
    }
    return server_error(dns, FAULT_TIMEOUT, "does not answer; check that it runs, and that UDP reaches it",
                        err);
}

static ldns_pkt *ask_for_soa(const char *name)
{
    return must(LDNS(ldns_pkt_query_new)(must(LDNS(ldns_dname_new_frm_str)(name)), LDNS_RR_TYPE_SOA,
                                         LDNS_RR_CLASS_IN, 0));
}

static const ldns_rr *first_of(const ldns_rr_list *records, ldns_rr_type type)
{
    for (size_t i = 0; i < LDNS(ldns_rr_list_rr_count)(records); i++)
        if (LDNS(ldns_rr_get_type)(LDNS(ldns_rr_list_rr)(records, i)) == type)
            return LDNS(ldns_rr_list_rr)(records, i);
    return NULL;
}

bool dns_find_zone(struct dns_name *dns, int wait_ms, struct error *err)
{
    AUTO_PACKET ldns_pkt *request = ask_for_soa(dns->name);
    AUTO_PACKET ldns_pkt *answer = NULL;
    if (!exchange(dns, request, wait_ms, &answer, err))
        return false;
    /* The CNAME may come from a wildcard, which does not prevent an update. */
    if (first_of(LDNS(ldns_pkt_answer)(answer), LDNS_RR_TYPE_CNAME) != NULL)
        return server_error(
            dns, FAULT_REFUSED,
            "gives a CNAME record for the name; delete that or, if it is a wildcard's, add --zone", err);
    const ldns_rr *soa = first_of(LDNS(ldns_pkt_answer)(answer), LDNS_RR_TYPE_SOA);
    if (soa == NULL)
        soa = first_of(LDNS(ldns_pkt_authority)(answer), LDNS_RR_TYPE_SOA);
    AUTO_FREE char *zone = soa != NULL ? LDNS(ldns_rdf2str)(LDNS(ldns_rr_owner)(soa)) : NULL;
    return (zone != NULL && LDNS(ldns_pkt_aa)(answer) && domain_parse(zone, dns->zone) &&
            domain_within(dns->name, dns->zone)) ||
           server_error(
               dns, FAULT_REFUSED,
               "holds no zone that has the name; check the name, and that this is its zone's primary server",
               err);
}

static ldns_rr *add_record(ldns_pkt *request, ldns_pkt_section section, const char *name, ldns_rr_class class,
                           ldns_rr_type type)
{
    ldns_rr *record = must(LDNS(ldns_rr_new)());
    LDNS(ldns_rr_set_owner)(record, must(LDNS(ldns_dname_new_frm_str)(name)));
    LDNS(ldns_rr_set_class)(record, class);
    LDNS(ldns_rr_set_type)(record, type);
    LDNS(ldns_rr_set_ttl)(record, 0);
    return must(LDNS(ldns_pkt_push_rr)(request, section, record) ? record : NULL);
}

static void replace(ldns_pkt *request, const struct dns_name *dns, ldns_rr_type type, ldns_rdf_type form,
                    const char *address)
{
    add_record(request, LDNS_SECTION_AUTHORITY, dns->name, LDNS_RR_CLASS_ANY, type); /* deletes them all */
    if (address[0] == '\0')
        return;
    ldns_rr *record = add_record(request, LDNS_SECTION_AUTHORITY, dns->name, LDNS_RR_CLASS_IN, type);
    LDNS(ldns_rr_set_ttl)(record, (uint32_t)dns->ttl);
    LDNS(ldns_rr_push_rdf)(record, must(LDNS(ldns_rdf_new_frm_str)(form, address)));
}

/* An update has its zone where a query has the question, its conditions in the answer section, and its
 * changes in the authority section. */
bool dns_update(const struct dns_name *dns, const struct host_addresses *addresses, int wait_ms,
                struct error *err)
{
    AUTO_PACKET ldns_pkt *request = ask_for_soa(dns->zone);
    AUTO_PACKET ldns_pkt *answer = NULL;
    LDNS(ldns_pkt_set_opcode)(request, LDNS_PACKET_UPDATE);
    /* Without this condition, a server ignores addresses for an alias and reports success. */
    add_record(request, LDNS_SECTION_ANSWER, dns->name, LDNS_RR_CLASS_NONE, LDNS_RR_TYPE_CNAME);
    replace(request, dns, LDNS_RR_TYPE_A, LDNS_RDF_TYPE_A, addresses->ipv4);
    replace(request, dns, LDNS_RR_TYPE_AAAA, LDNS_RDF_TYPE_AAAA, addresses->ipv6);
    return exchange(dns, request, wait_ms, &answer, err);
}
