/* The reference and the man page that mqha-web writes, for `--reference FILE`. */
#pragma once

/* Gives the exit code. */
int reference_of_web(const char *file);
