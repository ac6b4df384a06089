/* The parts of `fabtrace doctor`. It runs itself again under the shim, as a probe, and diagnoses that trace. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "trace/load.h"
#include "why/why.h"

/* X(subject): what the probe tries, in order. Each leaves a `doctor` fact that says what a job would get. */
#define DOCTOR_PROBES(X) X(verbs) X(libfabric) X(ucx)

/* The probe itself, in the child. Returns its exit status. */
int doctor_probe(void);

/* Runs the probe with its trace in `folder`, killing it after `seconds`. Returns its run, with only that process. */
struct run *doctor_run_probe(const char *folder, int seconds, GError **error);

/*
 * Under a launcher: waits until the probes of all ranks have ended. Returns false in a rank that has nothing to
 * print, since rank 0 can read its trace.
 */
bool doctor_gather(const char *folder, const struct process *own, int seconds);

/* Removes a folder and the files in it. */
void doctor_remove_folder(const char *folder);

void doctor_print(const struct why *why, bool json);

#endif
