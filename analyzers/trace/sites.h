/* Places in a program's code. Interned: one object for each module and offset, living as long as the program. */
#ifndef SITES_H
#define SITES_H

#include <stdint.h>

struct module {
    const char *path, *build_id; /* the build id is hexadecimal, or "" */
    const char *name;            /* the path's last part */
};

struct location {
    const char *function; /* demangled, or NULL */
    const char *file;     /* or NULL */
    int line;             /* or 0 */
    const char *text;     /* the best of "solve (solver.c:42)", "solve (app+0x1a2b)" and "app+0x1a2b" */
};

struct site {
    const struct module *module;
    uint64_t offset;          /* a return address, in the module's file */
    struct location location; /* read it through site_locate() */
};

const struct module *module_intern(const char *path, const char *build_id);
const struct site *site_intern(const struct module *module, uint64_t offset);

/* Looks the site up in its binary, once, if that still has the recorded build id. A NULL site is "other". */
const struct location *site_locate(const struct site *site);

/* Supplies a location that was resolved elsewhere, as a pack does. `function` and `file` may be NULL. */
void site_set_location(const struct site *site, const char *function, const char *file, int line);

#endif
