#include "pack/addresses.h"

#include "trace/strings.h"

#include <arpa/inet.h>
#include <stdlib.h>

enum { IPV4_BYTES = 4, IPV6_BYTES = 16, HALF_BYTES = 8, DIGEST_BYTES = 32, MAX_DIGIT_BYTES = 64 };

struct prefix {
    uint8_t bytes[IPV6_BYTES];
    int bits;
    bool whole; /* the addresses under it stay too */
};

/* Each list ends with a prefix of no bits. */
static const struct prefix ipv4_prefixes[] = {
    {{0}, 8, true},
    {{127}, 8, true},
    {{224}, 3, true},
    {{172, 17}, 16, true},       /* the last is Docker's */
    {{192, 168, 122}, 24, true}, /* libvirt's */
    {{10}, 8},
    {{172, 16}, 12},
    {{192, 168}, 16},
    {{169, 254}, 16},
    {{0}},
};
static const struct prefix subnet_prefixes[] = {
    {{0}, 64, true}, {{0xfe, 0x80}, 64, true}, {{0xff}, 8, true}, {{0xfc}, 7}, {{0x20}, 3}, {{0}},
};
/* Zero is an empty entry, and one is loopback or a router. */
static const struct prefix identifier_prefixes[] = {{{0}, 63, true}, {{0}}};

struct address_key address_key_new(void)
{
    struct address_key key;
    for (size_t i = 0; i < G_N_ELEMENTS(key.words); i++)
        key.words[i] = g_random_int();
    return key;
}

static int bit_of(const uint8_t *bytes, int bit)
{
    return bytes[bit / 8] >> (7 - bit % 8) & 1;
}

static void flip(uint8_t *bytes, int bit)
{
    bytes[bit / 8] ^= 1 << (7 - bit % 8);
}

static int common_bits(const uint8_t *bytes, const struct prefix *prefix)
{
    int bits = 0;
    while (bits < prefix->bits && bit_of(bytes, bits) == bit_of(prefix->bytes, bits))
        bits++;
    return bits;
}

/* Up to and including the bit at which the address leaves the last of the prefixes, so that none moves into one. */
static int bits_to_keep(const uint8_t *bytes, int bits, const struct prefix *prefixes)
{
    int kept = 0;
    for (const struct prefix *prefix = prefixes; prefix->bits; prefix++) {
        const int common = common_bits(bytes, prefix);
        if (common == prefix->bits && prefix->whole)
            return bits;
        kept = MAX(kept, MIN(common + 1, prefix->bits));
    }
    return kept;
}

/* Whether a bit flips depends on the key and the bits before it alone. The first that may flip always does. */
static void disguise(const struct address_key *key, uint8_t *bytes, int size, const struct prefix *prefixes)
{
    const int kept = bits_to_keep(bytes, size * 8, prefixes);
    g_autoptr(GHmac) history = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)key, sizeof *key);
    for (int i = 0; i < size; i++) {
        /* A digest has a bit for each of the 255 ways in which a byte can start. */
        uint8_t choices[DIGEST_BYTES];
        gsize length = sizeof choices;
        g_autoptr(GHmac) so_far = g_hmac_copy(history);
        g_hmac_get_digest(so_far, choices, &length);
        g_hmac_update(history, &bytes[i], 1);
        const int original = bytes[i];
        for (int bit = MAX(i * 8, kept); bit < (i + 1) * 8; bit++)
            if (bit == kept || bit_of(choices, (0x100 | original) >> (8 - bit % 8)))
                flip(bytes, bit);
    }
}

static void disguise_ipv6(const struct address_key *key, uint8_t *bytes)
{
    static const struct prefix mapped_ipv4 = {{[10] = 0xff, [11] = 0xff}, 96};
    if (common_bits(bytes, &mapped_ipv4) == mapped_ipv4.bits) {
        disguise(key, bytes + IPV6_BYTES - IPV4_BYTES, IPV4_BYTES, ipv4_prefixes);
        return;
    }
    /* Apart, so that the second half is still the port's GUID. */
    disguise(key, bytes, HALF_BYTES, subnet_prefixes);
    disguise(key, bytes + HALF_BYTES, HALF_BYTES, identifier_prefixes);
}

/* Writes `bytes` over the hexadecimal digits of `text`. */
static const char *in_the_shape_of(const char *text, const uint8_t *bytes)
{
    g_autofree char *shaped = g_strdup(text);
    int digit = 0;
    for (char *at = shaped + (g_str_has_prefix(text, "0x") ? 2 : 0); *at; at++) {
        if (g_ascii_isxdigit(*at)) {
            *at = "0123456789abcdef"[bytes[digit / 2 % MAX_DIGIT_BYTES] >> (digit % 2 ? 0 : 4) & 0xf];
            digit++;
        }
    }
    return intern(shaped);
}

const char *digits_disguise(const struct address_key *key, const char *text)
{
    uint8_t bytes[MAX_DIGIT_BYTES] = {0};
    int digits = 0;
    for (const char *at = text + (g_str_has_prefix(text, "0x") ? 2 : 0); *at && digits < 2 * MAX_DIGIT_BYTES; at++) {
        if (g_ascii_isxdigit(*at)) {
            bytes[digits / 2] |= g_ascii_xdigit_value(*at) << (digits % 2 ? 0 : 4);
            digits++;
        }
    }
    if (digits == 2 * IPV6_BYTES)
        disguise_ipv6(key, bytes);
    else
        disguise(key, bytes, (digits + 1) / 2,
                 digits > 2 * HALF_BYTES ? (struct prefix[]){{{0}}} : identifier_prefixes);
    return in_the_shape_of(text, bytes);
}

static bool is_zero_from(const uint8_t *bytes, int bit, int end)
{
    while (bit < end && !bit_of(bytes, bit))
        bit++;
    return bit >= end;
}

const char *address_disguise(const struct address_key *key, const char *text)
{
    const char *mask = strchrnul(text, '/');
    g_autofree char *address = g_strndup(text, (size_t)(mask - text));
    const int family = strchr(address, ':') ? AF_INET6 : AF_INET;
    const int bits = (family == AF_INET ? IPV4_BYTES : IPV6_BYTES) * 8;
    uint8_t bytes[IPV6_BYTES];
    if (inet_pton(family, address, bytes) != 1)
        return NULL;

    const int mask_bits = *mask ? (int)MIN(strtoul(mask + 1, NULL, 10), (unsigned)bits) : bits;
    const bool is_network = is_zero_from(bytes, mask_bits, bits);
    if (family == AF_INET)
        disguise(key, bytes, IPV4_BYTES, ipv4_prefixes);
    else
        disguise_ipv6(key, bytes);
    for (int bit = mask_bits; is_network && bit < bits; bit++)
        if (bit_of(bytes, bit))
            flip(bytes, bit);

    char shortest[INET6_ADDRSTRLEN];
    const bool spelt_out =
        strlen(address) == sizeof "0000:0000:0000:0000:0000:0000:0000:0000" - 1 && !strchr(address, '.');
    return intern_printf(
        "%s%s", spelt_out ? in_the_shape_of(address, bytes) : inet_ntop(family, bytes, shortest, sizeof shortest),
        mask);
}
