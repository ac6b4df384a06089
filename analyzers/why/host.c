/* Facts as structs. Equal facts share one struct, so each is parsed once however many ranks have it. */
#include "why/host.h"

#include <stddef.h>

enum field_type { FIELD_END, FIELD_TEXT, FIELD_NUMBER, FIELD_FLAG };

struct field {
    enum field_type type;
    const char *key;
    size_t offset;
};

/* A member's name is its detail's key. */
#define F(type, member)                                                                                                  \
    {                                                                                                                    \
        _Generic(((struct type *)NULL)->member, const char * : FIELD_TEXT, int64_t : FIELD_NUMBER, bool : FIELD_FLAG), \
            #member, offsetof(struct type, member) \
    }

/* clang-format off */
#define FIELDS_setting(T) \
    F(T, value), F(T, origin), F(T, line), F(T, by_launcher), F(T, overrides), F(T, carriage_return)
#define FIELDS_library(T) \
    F(T, path), F(T, loaded_as), F(T, version), F(T, build_id), F(T, needs), F(T, plugins), F(T, debug)
#define FIELDS_library_copy(T) F(T, path), F(T, found_by), F(T, folder)
#define FIELDS_load_failure(T) F(T, error)
#define FIELDS_rdma_device(T) \
    F(T, driver), F(T, uverbs), F(T, firmware), F(T, board), F(T, node_type), F(T, pci_address), F(T, local_cpus), \
    F(T, vendor), F(T, product), F(T, numa_node), F(T, pcie_speed), F(T, pcie_max_speed), F(T, pcie_width), \
    F(T, pcie_max_width)
#define FIELDS_rdma_port(T) \
    F(T, device), F(T, state), F(T, phys_state), F(T, link_layer), F(T, rate), F(T, netdev), F(T, pkeys), \
    F(T, number), F(T, lid), F(T, sm_lid)
#define FIELDS_gid(T) F(T, address), F(T, type), F(T, netdev), F(T, index)
#define FIELDS_adapter(T) F(T, kind), F(T, driver), F(T, vendor), F(T, product)
#define FIELDS_device_node(T) F(T, error), F(T, mode), F(T, uid), F(T, gid)
#define FIELDS_interface(T) F(T, kind), F(T, addresses), F(T, mtu), F(T, up), F(T, running), F(T, is_virtual)
#define FIELDS_kernel_module(T) F(T, version), F(T, out_of_tree)
#define FIELDS_limit(T) F(T, soft), F(T, hard)
/* clang-format on */

/* Each struct begins with its name, the fact's subject. */
static void *parse(const struct fact *fact, const struct field *fields, size_t size)
{
    char *thing = g_malloc0(size);
    *(const char **)(void *)thing = fact->subject;
    for (const struct field *field = fields; field->type != FIELD_END; field++) {
        void *member = thing + field->offset;
        const char *text = detail(fact->details, field->key);
        if (field->type == FIELD_TEXT)
            *(const char **)member = text ? text : intern("");
        else if (field->type == FIELD_FLAG)
            *(bool *)member = same_text(text, "1");
        else if (same_text(text, "unlimited"))
            *(int64_t *)member = UNLIMITED;
        else
            *(int64_t *)member = detail_number(fact->details, field->key, UNKNOWN_NUMBER);
    }
    return thing;
}

static guint hash_fact(const void *key)
{
    const struct fact *fact = key;
    return g_direct_hash(fact->subject) * 31 + g_direct_hash(fact->details);
}

static gboolean same_fact(const void *a, const void *b)
{
    const struct fact *first = a;
    const struct fact *second = b;
    return first->topic == second->topic && first->subject == second->subject && first->details == second->details;
}

static const void *thing_of(const struct fact *fact, const struct field *fields, size_t size)
{
    static GHashTable *parsed;
    static GMutex lock;
    if (!fact)
        return NULL;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    (void)held;
    if (!parsed)
        parsed = g_hash_table_new(hash_fact, same_fact);
    void *thing = g_hash_table_lookup(parsed, fact);
    if (!thing) {
        thing = parse(fact, fields, size);
        g_hash_table_insert(parsed, g_memdup2(fact, sizeof *fact), thing);
    }
    return thing;
}

#define DEFINE_NEXT(type, topic)                                                                          \
    static const struct field type##_fields[] = {FIELDS_##type(type), {FIELD_END}};                       \
    const struct type *next_##type(const struct process *process, guint *position)                        \
    {                                                                                                     \
        return thing_of(process_next_fact(process, topic, position), type##_fields, sizeof(struct type)); \
    }
HOST_THINGS(DEFINE_NEXT)

#define DEFINE_LOOK_UP(type, topic)                                                              \
    const struct type *process_##type(const struct process *process, const char *name)           \
    {                                                                                            \
        return thing_of(process_fact(process, topic, name), type##_fields, sizeof(struct type)); \
    }
NAMED_THINGS(DEFINE_LOOK_UP)

const struct setting *setting_of_fact(const struct fact *fact)
{
    return thing_of(fact, setting_fields, sizeof(struct setting));
}

int64_t process_number(const struct process *process, const char *topic, const char *subject, const char *key)
{
    const struct fact *fact = process_fact(process, topic, subject);
    return fact ? detail_number(fact->details, key, UNKNOWN_NUMBER) : UNKNOWN_NUMBER;
}
