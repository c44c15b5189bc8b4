/* The kernel's IPsec for some TCP ports between two hosts: ESP in transport mode, with ChaCha20-Poly1305.
 * Keys and policies that mqha did not make are never read or changed. Every failure is FAULT_REFUSED. */
#pragma once

#include "base/error.h"
#include "base/ip.h"

#define ESP_KEY_BYTES 36 /* 256 bits, and 32 of salt */

struct esp_path {
    struct in6_addr self, peer; /* of one family */
};

/* A connection belongs to it if either of its ports does. */
struct esp_ports {
    int first, last;
};

enum esp_way {
    ESP_IN,
    ESP_OUT
};

/* A key must never be added twice for sending, since that would repeat its nonces. */
struct esp_key {
    uint32_t spi; /* its public name, at least 256 */
    uint8_t bytes[ESP_KEY_BYTES];
};

bool esp_add_key(const struct esp_path *path, enum esp_way way, const struct esp_key *key, struct error *err);

/* Removes the keys of every path, but for those with these names. 0 names none. */
bool esp_keep_keys(uint32_t spi, uint32_t another, struct error *err);

/* Removes the path's other keys for that way. */
bool esp_prefer_key(const struct esp_path *path, enum esp_way way, uint32_t spi, struct error *err);

struct esp_keys {
    uint32_t spi[2];  /* by way; 0 unless there is exactly one key */
    int64_t added;    /* when the one for sending was, in seconds of the wall clock */
    int64_t received; /* the packets that the other has decrypted */
};
bool esp_read_keys(const struct esp_path *path, struct esp_keys *keys, struct error *err);

/* From now on those packets pass that way only if they are encrypted; without a key they are dropped. It
 * changes nothing that is in place already. */
bool esp_require(const struct esp_path *path, enum esp_way way, struct esp_ports ports, struct error *err);

/* Undoes that, for every path. Encrypted packets are still taken. */
bool esp_release(enum esp_way way, struct esp_ports ports, struct error *err);

/* A descriptor that is readable after any key or policy has changed, until netlink_drain; or -1. */
int esp_watch(void);
