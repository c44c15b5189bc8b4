/* For ops/backup/cmd_backup.c. */
#include "base/draft.h"
