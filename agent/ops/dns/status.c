#include "ops/dns/status.h"

#include <fcntl.h>

#include "base/file.h"
#include "ha/service/addresses.h"
#include "state/paths.h"

json_t *dns_status_load(const struct qm *qm)
{
    json_t *status = json_read_file(path_runtime(qm, DNS_STATUS_SUFFIX).s, NULL);
    json_object_del(status, "format");
    return status;
}

bool dns_status_record(const struct qm *qm, const struct dns_name *dns,
                       const struct host_addresses *published, const char *problem, struct error *err)
{
    json_auto_t *status = must(json_object());
    json_put_text(status, "name", dns->name);
    json_put_text(status, "interfaces", dns->interfaces);
    json_put_flag(status, "published", published != NULL);
    json_put_text(status, "addresses", published != NULL ? host_addresses_text(published).s : "");
    json_put_text(status, "problem", problem);
    return json_write_file(path_runtime(qm, DNS_STATUS_SUFFIX).s, status, 0644, err);
}

bool dns_status_forget(const struct qm *qm, struct error *err)
{
    return file_remove(path_runtime(qm, DNS_STATUS_SUFFIX).s, err);
}

/* The DNS worker reacts to the removal of the file. */
bool dns_status_republish(const struct qm *qm, struct error *err)
{
    struct text path = path_runtime(qm, DNS_AGAIN_SUFFIX);
    AUTO_CLOSE int fd = open(path.s, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 || FAIL_ERRNO(err, "cannot make %s", path.s)) && file_remove(path.s, err);
}

struct search {
    const char *address;
    bool found;
};

static void compare(void *context, const char *id, const struct endpoint *floating)
{
    (void)id;
    struct search *search = context;
    search->found = search->found || text_is(floating->address, search->address);
}

static bool floats(const char *address)
{
    struct search search = {address, false};
    addresses_each(compare, &search);
    return search.found;
}

bool dns_status_addresses(const char *interfaces, struct host_addresses *addresses, struct error *err)
{
    return host_addresses_find(interfaces, floats, addresses, err);
}
