/* Diagnostics, to syslog. Notices for the operator go through the journal instead. */
#pragma once

#include <syslog.h>

#define log_open(program) openlog(program, LOG_PID, LOG_DAEMON)
#define log_info(...) syslog(LOG_INFO, __VA_ARGS__)
#define log_warning(...) syslog(LOG_WARNING, __VA_ARGS__)
#define log_error(...) syslog(LOG_ERR, __VA_ARGS__)
