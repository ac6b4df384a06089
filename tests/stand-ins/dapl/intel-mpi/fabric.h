/* How the stand-in for Intel MPI 5 moves a message between its two ranks. */
#ifndef FABRIC_H
#define FABRIC_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_MESSAGE = 65536 };

struct fabric {
    const char *name;
    bool (*open)(void); /* false if it is not to be had */
    void (*connect)(int rank);
    void (*send)(const void *message, size_t size);
    size_t (*receive)(void *message);
};

extern const struct fabric dapl_fabric, ofa_fabric, tcp_fabric;

/* Trades `size` bytes with the other rank over TCP, as ranks do through their launcher. */
void trade(int rank, const void *mine, void *theirs, size_t size);

/* Ends the process unless `condition` holds. */
#define MUST(condition) must(condition, #condition)
void must(bool condition, const char *text);

#endif
