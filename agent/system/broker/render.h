/* The files that a broker is started with: the operator's, and those that its profile makes. */
#pragma once

#include "system/broker/bundle.h"
#include "system/broker/profile.h"

/* A bundle. The main file is the profile's lines and then the operator's file of that name, whose
 * settings win, with the profile's amendments for what it leaves unsaid. The operator's other files are
 * unchanged, and take the place of the profile's. */
json_t *render_files(const struct profile *profile, const struct values *values, json_t *own,
                     struct error *err);
