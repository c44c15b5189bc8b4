/* The audit trail. A command leaves one entry in the system's journal as it begins and one as it ends, so a
 * killed one is known by the missing second. `mqha audit --help` has the fields. */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "base/text.h"
#include "programs/cli/command.h"

/* journald's MESSAGE_ID of every entry. Operators' filters depend on it. */
#define AUDIT_MESSAGE_ID "c4b0e7f25a1d4c39b86e0d73f9a2518e"

#define AUDIT_BEGUN "begun"
#define AUDIT_REFUSED "refused"

/* The command that shows the audit trail. */
operation_fn op_audit;

/* Every command that needs root is audited, unless audit.c lists it as a report, and so are those of
 * audit_needs_no_root. options is NULL for arguments that were not understood: they are withheld, since any
 * of them might be a secret.
 *
 * journald adds the process's command line to each entry. So secrets are first overwritten in argv, and
 * options must point into a copy. */
void audit_begin(const char *program, const struct command *command, const struct options *options, int argc,
                 char **argv);

/* Whether it changes nothing and gives out no secret. options is NULL if they were not understood. */
bool audit_is_report(const struct command *command, const struct options *options);

/* The command that is under way, who runs it, where and since when. It has no argument but the queue
 * manager's name. */
struct text audit_describe(void);

/* For a command that only learns which queue manager it is about. */
void audit_name_qm(const char *name);

/* failure is NULL for success, also that of a command that is about to become another program. */
void audit_end(const struct error *failure);

/* Whether a command of that name can change something for a user who is not root. */
bool audit_needs_no_root(const char *command);

struct actor {
    struct text name;
    const char *source; /* "login", "sudo" or "process" */
};

/* The kernel's login id survives sudo and su, and a user cannot change it. SUDO_USER is trusted only in a
 * process that is root. Both may be NULL. */
struct actor audit_actor(const char *login_uid, const char *sudo_user, uid_t uid);

/* Where entries go, as objects of journald's fields. */
extern void (*audit_sink)(json_t *fields);
