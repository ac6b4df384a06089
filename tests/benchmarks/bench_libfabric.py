"""What tracing adds to a libfabric message over shared memory, with both of its completions timed."""

from harness import program, run
from harness.benchmark import Row, best_of
from harness.libfabric import printed, scenario, stand_in

HOOK = {"FI_HOOK": "perf"}


def message_ns(size, threads, threading, traced, env=None):
    command = [program("libfabric/speed.c", "-lfabric"), size, threads, threading]
    return float(run(command, env={"FI_PROVIDER": "shm", **(env or {})}, traced=traced).stdout)


def perf_hook_loads():
    """It needs the CPU's performance counters, which many virtual machines lack."""
    log = scenario("plain", provider="shm", env={**HOOK, "FI_LOG_LEVEL": "trace"}, traced=False).stderr
    return "PERF:" in log


def bench_message():
    for label, size, threads, threading in (
        ("8 B", 8, 1, "domain"),
        ("8 B, thread-safe domain", 8, 1, "safe"),
        ("8 B, 8 threads", 8, 8, "domain"),
        ("1 MB", 1 << 20, 1, "domain"),
    ):
        case = (size, threads, threading)
        variants = {"bare": lambda: message_ns(*case, False), "traced": lambda: message_ns(*case, True)}
        if label == "8 B":
            variants["full"] = lambda: message_ns(*case, True, {"FABTRACE_MODE": "full"})
            if perf_hook_loads():
                variants["hook"] = lambda: message_ns(*case, False, HOOK)
        ns = best_of(variants, rounds=5)
        added = {name: figure - ns["bare"] for name, figure in ns.items()}
        yield Row(f"libfabric shm message, {label}, added", "ns", added["traced"], ns["bare"], "untraced", target=0.25)
        if "full" in ns:
            yield Row(f"libfabric shm message, {label}, full, added", "ns", added["full"], ns["bare"], "untraced")
        if "hook" in ns:
            yield Row(f"libfabric shm message, {label}, added", "ns", added["traced"], added["hook"], "FI_HOOK=perf", 0.5)


def bench_request_memory():
    def grown(count):
        result = scenario("unanswered", count, provider="efa", env=stand_in("efa", silent=1))
        return int(printed(result)["grew_kib"]) << 10

    few, many = 100_000, 1_100_000
    yield Row("libfabric request in flight", "B", (grown(many) - grown(few)) / (many - few), 64, "the budget", target=1)


def bench_other_descriptors():
    def write_ns(traced):
        return float(run([program("sockets/speed.c")], traced=traced).stdout)

    ns = best_of({"bare": lambda: write_ns(False), "traced": lambda: write_ns(True)}, rounds=5)
    yield Row("write() to a file, added", "ns", ns["traced"] - ns["bare"], ns["bare"], "untraced")
