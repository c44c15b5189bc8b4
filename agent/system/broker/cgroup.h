/* A cgroup for each broker, so that the kernel's killing one for memory touches nothing else. They are under
 * a tree that systemd delegates to mqha-brokers.service, and each is named ID.PID. None of this calls
 * systemd. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define CGROUP_TREE "/sys/fs/cgroup/system.slice/mqha-brokers.service"

/* For the unit's own process: moves it out of the way, and turns on the memory controller. */
bool cgroup_open_tree(const char *tree, struct error *err);

/* Moves this process into a new cgroup. */
bool cgroup_enter(const char *tree, const char *id, struct error *err);

/* Whether the kernel has killed, for memory, a process in the cgroup that this broker entered. */
bool cgroup_ran_out_of_memory(const char *tree, const char *id, pid_t broker);

/* Removes those that are empty and whose broker has ended. */
void cgroup_sweep(const char *tree);
