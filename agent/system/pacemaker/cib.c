#include "system/pacemaker/cib.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"

#define ATTEMPTS 3

xmlDoc *pacemaker_query(struct error *err)
{
    AUTO_FREE char *text = NULL;
    struct error why;
    if (RUN_OUTPUT(&text, &why, "cibadmin", "--query"))
        return xml_parse(text, err);
    return FAIL_NULL(err, FAULT_UNAVAILABLE,
                     "Pacemaker does not answer on this appliance; run 'systemctl start pacemaker' (%s)",
                     why.text);
}

/* A patch from crm_diff changes only what differs, so it undoes nothing that pcs or crm did meanwhile. */
static bool apply_difference(const char *before, const char *after, struct error *err)
{
    /* Not closed on exec: crm_diff opens the two by name. */
    AUTO_CLOSE int original = memfd_create("original", 0);
    AUTO_CLOSE int changed = memfd_create("changed", 0);
    AUTO_CLOSE int patch = memfd_create("patch", MFD_CLOEXEC);
    if (original < 0 || changed < 0 || patch < 0 || !file_write_all(original, before, strlen(before)) ||
        !file_write_all(changed, after, strlen(after)))
        return FAIL_ERRNO(err, "cannot prepare a change to the CIB");
    pid_t child =
        spawn_start(ARGV("crm_diff", "--no-version", "--original", text_of("/dev/fd/%d", original).s, "--new",
                         text_of("/dev/fd/%d", changed).s),
                    -1, patch, -1, err);
    if (child < 0)
        return false;
    int status = spawn_wait(child, SPAWN_DEADLINE_MS);
    lseek(patch, 0, SEEK_SET);
    AUTO_FREE char *text = file_read_fd(patch, "the change", err);
    if (status < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1 || text == NULL || text[0] != '<')
        return FAIL(err, FAULT_FAILED, "crm_diff could not work out a change to the CIB");
    return spawn_run(ARGV("cibadmin", "--patch", "--xml-pipe"), text, SPAWN_DEADLINE_MS, NULL, err);
}

static bool change_once(cib_edit_fn *edit, const void *context, struct error *err)
{
    AUTO_XML xmlDoc *document = pacemaker_query(err);
    if (document == NULL)
        return false;
    xmlNode *cib = xmlDocGetRootElement(document);
    xml_remove(xml_child(cib, "status"));
    AUTO_FREE char *before = xml_text(cib);
    edit(cib, context);
    AUTO_FREE char *after = xml_text(cib);
    return text_is(before, after) || apply_difference(before, after, err);
}

/* A patch is refused if somebody has just added or removed the same element. */
bool pacemaker_change(cib_edit_fn *edit, const void *context, struct error *err)
{
    struct error why;
    for (int attempt = 1; !change_once(edit, context, &why); attempt++)
        if (attempt == ATTEMPTS || why.kind != FAULT_FAILED)
            return FAIL(err, why.kind, "%s", why.text);
    return true;
}
