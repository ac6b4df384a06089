/* What the anonymiser replaces in free text, what it leaves, and what still holds between addresses. */
#include "pack/anonymiser.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <arpa/inet.h>

static void private_parts_of_a_line_are_replaced(void **state)
{
    (void)state;
    static const char *const lines[][2] = {
        {"connect to 198.51.100.7:1024 failed", "198.51.100.7"},
        {"fi_sockaddr_in://10.1.2.3:47001", "10.1.2.3"},
        {"peer 10.1.2.3.", "10.1.2.3"},
        {"include=203.0.113.0/24,eth0", "203.0.113"},
        {"fi_addr_efa://[fe80::4d2:9bff:fe31:77c5]:1:2", "9bff:fe31"},
        {"gid fe80:0000:0000:0000:b859:9f03:00d4:13a6", "b859:9f03"},
        {"gid:0000:0000:0000:0000:0000:ffff:c633:6407", "c633:6407"},
        {"dgid=::ffff:198.51.100.7 sl=0", "198.51.100.7"},
        {"address 2001:db8:77:1::5/64", "db8:77"},
        {"guid b859:9f03:00d4:13a6", "b859:9f03"},
        {"port guid 0xb8599f0300d413a6", "b8599f03"},
        {"port guid 0x2c90300d413a6", "d413a6"},
        {"GID: fe80000000000000b8599f0300d413a6", "b8599f03"},
        {"link/ether b8:59:9f:d4:13:a6 brd", "d4:13:a6"},
        {"on enxb8599fd413a6", "d413a6"},
        {"cannot open /home/carol/moonshot/libfabric.so.1: denied", "moonshot"},
        {"flags -L/scratch/moonshot/lib", "moonshot"},
        {"LD=/usr/lib:/usr/local/moonshot", "moonshot"},
        {"file:///moonshot/a", "moonshot"},
        {"reading ./moonshot/in.", "moonshot"},
        {"~carol/x", "carol"},
        {"segment /dev/shm/moonshot.0", "moonshot"},
        {"cannot resolve login.moonshot.org", "moonshot"},
        {"cannot resolve login.moonshot.ac.uk", "moonshot"},
        {"undefined symbol: _ZN8moonshot4stepEv", "moonshot"},
        {"[zanzibar:4242] mca: base", "zanzibar"},
        {"ompi.zanzibar.1000 and xzanzibar", "zanzibar"},
    };
    AUTO(anonymiser) anonymiser = anonymiser_new();
    names_watch(anonymiser->names, NAME_HOST, "zanzibar", anonymise_host(anonymiser, "zanzibar"));
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const char *result = anonymise_text(anonymiser, lines[i][0], NAME_SYMBOL);
        if (strstr(result, lines[i][1]))
            fail_msg("'%s' became '%s'", lines[i][0], result);
    }
}

static void what_a_diagnosis_needs_stays(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "Open MPI 4.1.4 cm/ofi tcp;ofi_rxm rc_verbs/mlx5_0:1 100 Gb/sec IB/RoCE v1",
        "/usr/lib/x86_64-linux-gnu/libfabric.so.1.20.0: cannot open shared object file",
        "/etc/openmpi/openmpi-mca-params.conf:63 /opt/amazon/efa/lib64/libfabric/libpsm3-fi.so",
        "/dev/infiniband/uverbs0 /sys/class/infiniband/mlx5_0/ports/1/state /dev/shm",
        "127.0.0.1/8,::1/128 0.0.0.0 255.255.255.0 172.17.0.1/16 0000:0000:0000:0000:0000:0000:0000:0000",
        "PCI 0000:3b:00.0 at 12:30:45, firmware 16.35.2000, pkey 0xffff, Mesh::add, 18446744073709551615 bytes",
        "node10 is not xnode1",
    };
    AUTO(anonymiser) anonymiser = anonymiser_new();
    static const char *const awkward_names[] = {"tcp", "open", "node1", "mlx", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(awkward_names); i++)
        names_watch(anonymiser->names, NAME_HOST, awkward_names[i], "host1");
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_string_equal(anonymise_text(anonymiser, lines[i], NAME_SYMBOL), lines[i]);
}

static uint32_t disguised(const struct address_key *key, uint32_t address)
{
    struct in_addr bytes = {htonl(address)};
    inet_pton(AF_INET, address_disguise(key, inet_ntoa(bytes)), &bytes);
    return ntohl(bytes.s_addr);
}

static void addresses_share_as_long_a_prefix_as_before(void **state)
{
    (void)state;
    const struct address_key key = {{1, 2, 3, 4}};
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int i = 0; i < 2000; i++) {
        const uint32_t a = g_rand_int(random);
        const uint32_t b = a ^ ((g_rand_int(random) | 1U << 31) >> i % 32);
        assert_int_equal(__builtin_clz(disguised(&key, a) ^ disguised(&key, b)), __builtin_clz(a ^ b));
        assert_int_equal(a >> 24 == 127, disguised(&key, a) >> 24 == 127);
        assert_int_equal(a >> 24 == 10, disguised(&key, a) >> 24 == 10);
    }
}

static void every_spelling_of_an_address_agrees(void **state)
{
    (void)state;
    const struct address_key key = address_key_new();
    const uint32_t address = disguised(&key, 0xc6336407);
    assert_string_equal(address_disguise(&key, "0000:0000:0000:0000:0000:ffff:c633:6407"),
                        intern_printf("0000:0000:0000:0000:0000:ffff:%04x:%04x", address >> 16, address & 0xffff));
    assert_string_equal(address_disguise(&key, "fe80:0000:0000:0000:b859:9f03:00d4:13a6"),
                        intern_printf("fe80:0000:0000:0000:%s", digits_disguise(&key, "b859:9f03:00d4:13a6")));
    assert_true(g_str_has_suffix(address_disguise(&key, "198.51.100.0/24"), ".0/24"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(private_parts_of_a_line_are_replaced),
        cmocka_unit_test(what_a_diagnosis_needs_stays),
        cmocka_unit_test(addresses_share_as_long_a_prefix_as_before),
        cmocka_unit_test(every_spelling_of_an_address_agrees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
