/*
 * A libfabric object whose calls the shim sees. Its data calls are inline jumps through tables of functions, so the
 * object is given copies of its tables with wrappers in them. The copy of `fid.ops` leads back to the shim's state.
 */
#ifndef FT_OFI_OBJECT_H
#define FT_OFI_OBJECT_H

#include "layers/libfabric/library.h"

/* Twice the largest table of libfabric 2, so that entries which are newer than our headers are carried along. */
enum { OFI_TABLE_ENTRIES = 31 };

/* The shape of every table. */
struct ofi_functions {
    size_t size;
    ft_function *entries[OFI_TABLE_ENTRIES];
};

struct ofi_table {
    void *real; /* the provider's table */
    void **slot;
    const void *wrappers; /* a table of the same type: its non-null entries replace the provider's */
    struct ofi_functions copy;
};

/* The provider's table, as a `struct fi_ops_TYPE`. */
#define OFI_REAL(type, table) ((const struct fi_ops_##type *)(table).real)

struct ofi_object;

struct ofi_class {
    /* Each may be NULL. `bound` and `controlled` run after the provider's call succeeded. */
    void (*bound)(struct ofi_object *object, struct ofi_object *other, uint64_t flags);
    void (*controlled)(struct ofi_object *object, int command, void *argument);
    void (*closed)(struct ofi_object *object);
    void (*destroy)(struct ofi_object *object);
};

enum { OFI_NAME_SIZE = 64 };

struct ofi_object {
    struct ofi_table base; /* fid.ops */
    const struct ofi_class *class;
    struct ofi_table *tables;
    unsigned table_count;
    unsigned opens;          /* some providers hand out one object again and again */
    atomic_uint holders;     /* the program while it is open, and the objects that refer to it */
    struct ofi_object *from; /* what it was opened from, held; or NULL */
    char provider[OFI_NAME_SIZE];
};

/* The state of an object that is known to be ours, as it is to any of its wrappers. */
FT_INLINE void *ofi_state(const struct fid *fid)
{
    return (char *)fid->ops - offsetof(struct ofi_object, base.copy);
}

/* The same, or NULL if the object is not ours. */
struct ofi_object *ofi_find(const struct fid *fid);

/*
 * Makes zeroed state of `size` bytes, which begins with a struct ofi_object, for a newly opened object. NULL if the
 * object cannot be traced or already is. Keeps errno.
 */
void *ofi_adopt(struct fid *fid, size_t size, const struct ofi_class *class, struct ofi_object *from);

/* Puts `wrappers` into the table that `slot` points at. An object's tables lie side by side, and come in order. */
void ofi_wrap(struct ofi_object *object, struct ofi_table *table, void *slot, const void *wrappers);

/* Providers compare, replace, write to and free their tables in some calls, so for those they get them back. */
void ofi_lend_tables(struct ofi_object *object);
void ofi_take_tables(struct ofi_object *object);

/* Fills `copy` from `real`, and puts `wrappers` into it. False if `real` is too large. */
bool ofi_merge_table(struct ofi_functions *copy, const void *real, const void *wrappers);

/* Both take NULL. */
void *ofi_hold(void *object);
void ofi_release(void *object);

/* Opens a control call on `object`, with its provider as the first argument. */
bool ofi_call_on(struct ft_call *call, struct ft_op *op, uintptr_t site, const struct ofi_object *object);

#endif
