# shellcheck shell=bash
# What every case in the Soft-RoCE guest can use. `traced` and `spoiled` need SHIM and SPOIL, the libraries' paths.

# Wait until a server listens, on TCP or through the RDMA connection manager.
up() {
    local LD_PRELOAD=
    until { ss -Hltn; rdma resource show cm_id; } | grep -q LISTEN; do
        sleep 0.1
    done
}

# Run a command as the server, then again as its client.
pair() {
    "$@" &
    up
    "$@" 192.0.2.1 && wait $!
}

# Run DAPL's dtest over a provider: cma, scm or ucm. With its default buffers it takes too long here.
dapl() {
    dtest -b 4096 -B 10 -P "$1" -s &
    up
    dtest -b 4096 -B 10 -P "$1" -h 192.0.2.1 && wait $!
}

# Run a command or one of these functions under the shim. All that a case traces forms one launch.
# In a build with sanitizers, AFTER_SHIM is their library.
traced() {
    LD_PRELOAD=$SHIM${LD_PRELOAD:+:$LD_PRELOAD}${AFTER_SHIM:+:$AFTER_SHIM} FABTRACE_RUN=${FABTRACE_RUN-guest} "$@"
}

# Provoke a fault of spoil.c in a command: spoiled RETRY|MTU|RKEY COMMAND...
spoiled() {
    local -x "$1=1"
    LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$SPOIL "${@:2}"
}

nobody() {
    setpriv --reuid 65534 "$@"
}

# Make a folder look empty.
hide() {
    mount -t tmpfs none "$1"
}

# On rxe0, verbs;ofi_rxm cannot create its default queue, and UCX's UD transport drops every packet.
export FI_UNIVERSE_SIZE=16 UCX_UD_VERBS_ETH_DGID_CHECK=n
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export DAT_OVERRIDE=/tmp/dat.conf
printf '%s u2.0 nonthreadsafe default libdaplo%s.so.2 dapl.2.0 "%s" ""\n' \
    cma fa 'eth0 0' scm scm 'rxe0 1' ucm ucm 'rxe0 1' >"$DAT_OVERRIDE"
