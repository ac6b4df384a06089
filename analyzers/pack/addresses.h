/*
 * Stand-ins for network addresses. Two addresses share as long a prefix after as before, so subnets still match or
 * differ, and loopback, link-local and private addresses stay what they are.
 */
#ifndef PACK_ADDRESSES_H
#define PACK_ADDRESSES_H

#include "trace/support.h"

/* Drawn at random and stored nowhere. */
struct address_key {
    uint32_t words[4];
};

struct address_key address_key_new(void);

/* An IPv4 or IPv6 address or GID, perhaps with "/BITS", in the same notation. Interned; NULL if it is none. */
const char *address_disguise(const struct address_key *key, const char *text);

/* A GUID, MAC or other hardware address: every hexadecimal digit is replaced, and the rest stays. Interned. */
const char *digits_disguise(const struct address_key *key, const char *text);

#endif
