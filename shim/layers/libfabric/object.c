#include "layers/libfabric/object.h"

#include "record/facts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool ofi_merge_table(struct ofi_functions *copy, const void *real, const void *wrappers)
{
    const struct ofi_functions *theirs = real, *ours = wrappers;
    if (theirs->size > sizeof *copy) {
        ft_layer_unsupported(FT_LAYER_LIBFABRIC, "with larger operation tables than any known");
        return false;
    }
    /* Some providers state the size of another type of table. */
    struct ofi_functions merged = {0};
    memcpy(&merged, theirs, theirs->size > ours->size ? theirs->size : ours->size);
    const size_t wrapped = (ours->size - offsetof(struct ofi_functions, entries)) / sizeof(ft_function *);
    for (size_t i = 0; i < wrapped; i++)
        if (ours->entries[i] && merged.entries[i])
            merged.entries[i] = ours->entries[i];
    *copy = merged;
    return true;
}

static void take_table(struct ofi_table *table)
{
    void *current = *table->slot;
    if (!current || current == &table->copy || !ofi_merge_table(&table->copy, current, table->wrappers))
        return;
    table->real = current;
    __atomic_store_n(table->slot, &table->copy, __ATOMIC_RELEASE);
}

static void lend_table(struct ofi_table *table)
{
    if (*table->slot == &table->copy)
        *table->slot = table->real;
}

void ofi_wrap(struct ofi_object *object, struct ofi_table *table, void *slot, const void *wrappers)
{
    if (!object->table_count++)
        object->tables = table;
    table->slot = slot;
    table->wrappers = wrappers;
    take_table(table);
}

void ofi_lend_tables(struct ofi_object *object)
{
    for (unsigned i = 0; i < object->table_count; i++)
        lend_table(&object->tables[i]);
}

void ofi_take_tables(struct ofi_object *object)
{
    for (unsigned i = 0; i < object->table_count; i++)
        take_table(&object->tables[i]);
}

void *ofi_hold(void *object)
{
    if (object)
        atomic_fetch_add(&((struct ofi_object *)object)->holders, 1);
    return object;
}

void ofi_release(void *held)
{
    FT_KEEP_ERRNO;
    struct ofi_object *object = held;
    while (object && atomic_fetch_sub(&object->holders, 1) == 1) {
        struct ofi_object *from = object->from;
        if (object->class->destroy)
            object->class->destroy(object);
        free(object);
        object = from;
    }
}

bool ofi_call_on(struct ft_call *call, struct ft_op *op, uintptr_t site, const struct ofi_object *object)
{
    if (!ofi_call_open(call, op, site))
        return false;
    ft_detail_text(&call->details, "provider", object->provider);
    return true;
}

static const struct fi_ops *real_base(const struct ofi_object *object)
{
    return object->base.real;
}

static int close_for_real(struct ofi_object *object, struct fid *fid)
{
    if (object->opens > 1) {
        const int result = real_base(object)->close(fid);
        object->opens -= !result;
        return result;
    }
    ofi_lend_tables(object);
    lend_table(&object->base);
    const int result = real_base(object)->close(fid);
    if (result) {
        take_table(&object->base);
        ofi_take_tables(object);
        return result;
    }
    if (object->class->closed)
        object->class->closed(object);
    ofi_release(object);
    return result;
}

static int close_object(struct fid *fid)
{
    static struct ft_op op = FT_OP(LIBFABRIC, OPEN, "fi_close");
    struct ofi_object *object = ofi_state(fid);
    struct ft_call call;
    if (!ofi_call_on(&call, &op, FT_CALLER, object))
        return close_for_real(object, fid);
    ft_call_enter(&call);
    return ofi_call_leave(&call, close_for_real(object, fid));
}

static int bind_for_real(struct ofi_object *object, struct fid *fid, struct fid *other, uint64_t flags)
{
    ofi_lend_tables(object);
    const int result = real_base(object)->bind(fid, other, flags);
    ofi_take_tables(object);
    if (!result && object->class->bound && ofi_find(other))
        object->class->bound(object, ofi_find(other), flags);
    return result;
}

static int bind_object(struct fid *fid, struct fid *other, uint64_t flags)
{
    static struct ft_op op = FT_OP(LIBFABRIC, OPEN, "fi_ep_bind");
    struct ofi_object *object = ofi_state(fid);
    struct ft_call call;
    if (!object->class->bound || !ofi_call_on(&call, &op, FT_CALLER, object))
        return bind_for_real(object, fid, other, flags);
    ft_detail(&call.details, "flags", "%#llx", (unsigned long long)flags);
    ft_call_enter(&call);
    return ofi_call_leave(&call, bind_for_real(object, fid, other, flags));
}

static int control_for_real(struct ofi_object *object, struct fid *fid, int command, void *argument)
{
    /* Other commands may come while threads post, which would go unseen without the tables. */
    if (command == FI_ENABLE)
        ofi_lend_tables(object);
    const int result = real_base(object)->control(fid, command, argument);
    ofi_take_tables(object);
    if (!result && object->class->controlled)
        object->class->controlled(object, command, argument);
    return result;
}

static int control_object(struct fid *fid, int command, void *argument)
{
    static struct ft_op op = FT_OP(LIBFABRIC, OPEN, "fi_enable");
    struct ofi_object *object = ofi_state(fid);
    struct ft_call call;
    if (command != FI_ENABLE || !ofi_call_on(&call, &op, FT_CALLER, object))
        return control_for_real(object, fid, command, argument);
    ft_call_enter(&call);
    return ofi_call_leave(&call, control_for_real(object, fid, command, argument));
}

static const struct fi_ops base_wrappers = {
    .size = offsetof(struct fi_ops, ops_open), .close = close_object, .bind = bind_object, .control = control_object};

struct ofi_object *ofi_find(const struct fid *fid)
{
    return fid && fid->ops && fid->ops->close == close_object ? ofi_state(fid) : NULL;
}

void *ofi_adopt(struct fid *fid, size_t size, const struct ofi_class *class, struct ofi_object *from)
{
    FT_KEEP_ERRNO;
    struct ofi_object *object = ofi_find(fid);
    if (object) {
        object->opens++;
        return NULL;
    }
    if (!fid || !fid->ops || !fid->ops->close || !(object = calloc(1, size)))
        return NULL;
    object->base.slot = (void **)&fid->ops;
    object->base.wrappers = &base_wrappers;
    take_table(&object->base);
    if (!object->base.real) {
        free(object);
        return NULL;
    }
    object->class = class;
    object->opens = 1;
    object->holders = 1;
    object->from = ofi_hold(from);
    if (from)
        memcpy(object->provider, from->provider, sizeof object->provider);
    return object;
}
