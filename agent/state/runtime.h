/* RUN_DIR is a tmpfs of its own, so that nothing else can fill it. */
#pragma once

/* Mounts it, unless it has files: those are the locks and records of programs that run. A program that may be
 * the first to write there calls this beforehand. A failure is only logged. */
void runtime_mount(void);
