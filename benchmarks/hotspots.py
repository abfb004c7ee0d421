"""Where qkscore's time goes in a long extraction, as shares of the wall time."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from bench import Bench, Row
from timing import race

PRODUCTS = ("aten::linear", "mkldnn::_linear_pointwise", "aten::mm", "aten::addmm")


def profile(bench: Bench) -> Iterator[Row]:
    for name in bench.works:
        work = bench.short_and_long(partial(bench.extract, bench.sets(name)))["qkscore, compiled"]
        yield {"work": f"Profile of {name}"} | shares(work, bench.model.device == "cpu")


def shares(work: Callable[[], Any], on_cpu: bool) -> dict[str, float]:
    seconds, _ = race({"": work}, 2)[""]
    with torch.profiler.profile() as profiler:
        profiled, _ = race({"": work}, 1)[""]
    spent: Counter[str] = Counter()
    for event in profiler.events():
        if event.device_type == torch.autograd.DeviceType.CPU:
            own = event.self_cpu_time_total if on_cpu else event.self_device_time_total
            spent[_kind(event)] += own / 1e4 / (profiled if on_cpu else seconds)
    return {**dict(sorted(spent.items())), "Python alone, %": 100 - sum(spent.values())}


def _kind(event: Any) -> str:
    while event:
        if event.name == "qkscore::attention":
            return "attention, %"
        if event.name in PRODUCTS:
            return "products with weights, %"
        event = event.cpu_parent
    return "other kernels, %"
