/* What an anonymised pack may keep: the names of fabrics, of the system's folders and libraries, and of their calls. */
#include "pack/names.h"

#define FABRIC_WORDS                                                                                                 \
    "mpi|ompi|openmpi|mpich|mvapich2?|impi|opal|orte|prte|pmix?|ofi|libfabric|fabric|verbs|ibverbs|rdma|rdmacm|ucx|" \
    "ucp|uct|ucs|dapl|scif|nccl|efa|cxi|psm[23]?|opx|tcp|udp|shm|self|sockets?|ib|infiniband|roce|rxe|mlx[45]?|"     \
    "cuda|nvidia|xpmem|cma|knem|hydra|slurm|fabtrace"

static struct pattern common_words = {
    "^(?i:" FABRIC_WORDS "|(eth|ib|rxe)\\d|mlx\\d_\\d|lo|net|sm|rc|ud|dc|cm|ob1|vader|pml|btl|mtl|posix|sysv|rxm|rxd|"
    "localhost|linux|root|main|mpirun|mpiexec|orted|prted|srun|slurmstepd|hydra_pmi_proxy|(ba|z|da)?sh|"
    "yes|no|on|off|true|false|auto|all|any|none|not|default|unknown|environment|runtime|system|start|end|value|"
    "init|finalize|open|close|read|write|send|recv|receive|connect|accept|listen|bind|select|poll|wait|test|query|"
    "create|register|fork|abort|exit|error|fail|failed|warning|info|debug|log|device|port|address|provider|domain|"
    "endpoint|transport|component|memory|shared|object|file|version|library|host|node|user|job|rank|process|run|"
    "local|remote|client|server|active|up|down|limit|size|core|data|message|check|load|get|put|set)$"};

static struct pattern public_files = {
    "^(\\.\\.?|~|usr|local|s?bin|lib(32|64|exec|x32)?|etc|opt|var|run|tmp|home|share|include|src|build|"
    "(x86_64|aarch64)-linux-gnu|alternatives|amazon|intel|oneapi|intel64|cray|mellanox|hpcx|prov|release|debug|latest|"
    "security|limits\\.conf|hosts|libibverbs\\.d|dat\\.conf|ucx\\.conf|libfabric\\.conf|\\.?nccl\\.conf|"
    "\\.openmpi|(openmpi-|pmix-|prte-)?mca-params(-override)?\\.conf|(ba|z|da)?sh|ssh|mpirun|mpiexec|orted|prted|srun|"
    "v?\\d{1,4}(\\.\\d{1,3}){1,3}|(" FABRIC_WORDS ")(-?\\d{1,4}(\\.\\d{1,3})*)?|"
    "(ld-linux-(x86-64|aarch64)|linux-vdso|mca_(pml|btl|mtl|bml|osc|coll|common|pmix|ess|oob)_\\w+|"
    "lib(c|m|dl|rt|pthread|stdc\\+\\+|gcc_s|gfortran|gomp|ffi|numa|hwloc|event(_core|_pthreads)?(-[\\d.]+)?|"
    "python[\\d.]+|nl(-route)?-3|mpi(ch|fort|cxx|chfort|_cxx|_mpifh|_usempi\\w*|_abi)?|open-(pal|rte)|mca_common_\\w+|"
    "uc[tsm]_(ib|rdmacm|cma|knem|xpmem|cuda|rocm)\\w*|ucm|dat2?|daplo\\w{2,3}|cudart|psm_infinipath|nccl-net(-ofi)?|"
    "[a-z0-9_]{2,12}-(rdmav\\d+|fi)|" FABRIC_WORDS "))(\\.so[.\\d]*)?)$"};

static struct pattern public_symbols = {
    "^(main|MAIN__|_start|__libc_start\\w+|(P?MPI|p?mpi|fi|_*ibv|rdma|ucp|uct|ucs|dat|scif|opal|ompi)_\\w+)$"};

bool pattern_matches(struct pattern *pattern, const char *text)
{
    return g_regex_match(pattern_regex(pattern), text, 0, NULL);
}

const GRegex *pattern_regex(struct pattern *pattern)
{
    if (!pattern->compiled)
        pattern->compiled = g_regex_new(pattern->source, G_REGEX_RAW, 0, NULL);
    return pattern->compiled;
}

bool is_common_word(const char *word)
{
    return pattern_matches(&common_words, word);
}

bool is_public_file(const char *name)
{
    return pattern_matches(&public_files, name);
}

bool is_public_symbol(const char *name)
{
    return pattern_matches(&public_symbols, name);
}
