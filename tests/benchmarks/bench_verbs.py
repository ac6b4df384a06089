"""What tracing adds to verbs data calls, on the in-memory device, beside the cost of reading the clock."""

from harness import program, run
from harness.benchmark import Row
from harness.rdma import memory_device

ROUNDS = 3


def bench_data_calls():
    costs = program("verbs/costs.c", "-libverbs")
    best = {False: {}, True: {}}
    for traced in [False, True] * ROUNDS:
        for step, ns in map(str.split, run([costs], traced=traced, **memory_device()).stdout.splitlines()):
            best[traced][step] = min(float(ns), best[traced].get(step, float("inf")))
    bare = best[False]
    message, empty = (best[True][step] - bare[step] for step in ("message", "empty"))
    for clock, name in (("clock", "clock_gettime"), ("counter", "the CPU's counter")):
        yield Row("verbs post and completion, added", "ns", message, bare[clock], name, target=3)
        yield Row("verbs empty poll, added", "ns", empty, bare[clock], name, target=1 / 2)
