/* Ending a client's connection that died with another node, without knowing its sequence numbers. */
#pragma once

#include "system/net/sockets.h"

/* "LOCAL:PORT REMOTE:PORT", with an IPv6 address in brackets. */
struct text tcp_ends_text(const struct tcp_ends *ends);
bool tcp_ends_parse(const char *text, struct tcp_ends *ends);

/* Sends each client a bare ACK. It answers with the real numbers, and this kernel, which has no such
 * connection, resets it. A connection that is alive here is not harmed. One whose local address this node
 * does not have is skipped. */
void reset_provoke(const struct tcp_ends *connections, size_t count);
