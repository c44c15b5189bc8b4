/* What a command's help, its man page and the reference say beyond its summary and its arguments. */
#pragma once

/* A line for each paragraph, in the manner of base/page.h; "" if there is nothing more to say. */
const char *details_of(const char *program, const char *command);
