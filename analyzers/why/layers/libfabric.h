/* What a process's trace says about libfabric's providers. The layer's answers and its rules share this. */
#ifndef WHY_LIBFABRIC_H
#define WHY_LIBFABRIC_H

#include "why/symptoms.h"

/* A core provider: "tcp", not "tcp;ofi_rxm". */
struct provider {
    const char *name;
    bool registered;     /* else it is built in, but gave up at once */
    bool filtered;       /* by FI_PROVIDER */
    const char *refusal; /* its own reason for turning a request down: "" if it gave none, NULL if it never did */
};

/* One way that fi_getinfo offered. */
struct offer {
    const char *name, *core; /* "tcp;ofi_rxm", "tcp"; EFA's fabrics are "efa" and "efa-direct" */
    bool opened, used;
    const struct call *failure; /* the first failure to open it, or NULL */
};

struct survey {
    const struct process *process;
    GArray *providers;          /* struct provider; empty if libfabric's log could not be heard */
    GArray *offers;             /* struct offer, best first */
    const char *asked_for;      /* the provider that the first fi_getinfo named, or NULL */
    const struct call *refused; /* the last fi_getinfo that failed, or NULL */
};

/* NULL if the process never asked libfabric for a provider. */
struct survey *survey_new(const struct process *process);
void survey_free(struct survey *survey);
DEFINE_AUTO(survey)

/* Each gives NULL if there is none. */
const struct provider *survey_provider(const struct survey *survey, const char *core);
const struct offer *survey_offer(const struct survey *survey, const char *core);
const struct offer *survey_used(const struct survey *survey);

/* "shm, tcp, udp", or "none". Interned. */
const char *survey_provider_list(const struct survey *survey);

/* Whether any provider could be opened. */
bool survey_opened_any(const struct survey *survey);

/* Whether the loaded libfabric is known to lack the provider, built in or as a plug-in. */
bool survey_lacks(const struct survey *survey, const char *core);

/* Why a provider that was not offered, or could not be opened, dropped out. The same on all ranks. */
const char *survey_reason(const struct survey *survey, const char *core);

/* The setting, FI_PROVIDER or an MPI's own, that leaves a provider out; or NULL. */
const struct setting *setting_that_excludes(const struct process *process, const char *core);

/* Whether the user, by such a setting, or the program asked for other providers than this. */
bool survey_is_unwanted(const struct survey *survey, const char *core);

/* The provider of this host's best RDMA device, or NULL. With `active`, only of one that has a port up. */
const char *rdma_provider(const struct process *process, bool active);

/* The providers that libfabric has had, ending in NULL. */
extern const char *const known_providers[];

const char *core_provider(const char *name);
bool is_utility_provider(const char *name);
enum fabric provider_fabric(const char *core);

/* "no RDMA device on this host" if the provider needs hardware that is known to be missing; else NULL. */
const char *missing_hardware(const struct process *process, const char *core);

/* The names in a value such as "^verbs,tcp;ofi_rxm", in lower case. Free with g_strfreev. */
char **provider_names(const char *value);

/* "the libfabric at /usr/lib/libfabric.so.1". Interned. */
const char *libfabric_title(const struct process *process);

#endif
