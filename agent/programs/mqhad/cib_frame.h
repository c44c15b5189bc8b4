/* What mqha-cibwatch writes to mqhad: this header, then the used part of a struct cib_facts. */
#pragma once

#include "core/facts.h"

/* Tells a daemon that the watcher on disk is from another build. */
#define CIB_FRAME_BUILD (text_hash(MQHA_VERSION) + sizeof(struct cib_facts))

struct cib_frame {
    uint64_t build;
    uint64_t size;
};

#define CIB_FACTS_SIZE(qm_count)                                                                             \
    (offsetof(struct cib_facts, qms) + (size_t)(qm_count) * sizeof(struct cib_qm))
