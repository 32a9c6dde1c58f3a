"""What a search has timed so far, kept in the cache so that another run can go on from there."""

import json

from ... import _compiler
from .file import config_json, config_of
from .search import Search
from .trials import DUPLICATE, KernelTrials, Rejection


class Journal:
    """It holds only for one kernel's code, one compiler and one device."""

    def __init__(self, trials: KernelTrials, search: Search, target: str) -> None:
        self._trials, self._search = trials, search
        code = trials.instance.candidate(0).digest(), repr(trials.instance.tunings)
        self._key = repr(("tuning journal", target, trials.default, code))
        self._names = [json.dumps(shape) for shape in search.shapes]

    def save(self) -> None:
        timed: dict[object, dict[str, float]] = {}
        rows = []
        for name, times in zip(self._names, self._search.times, strict=True):
            for config, seconds in times.items():
                if config not in timed:
                    rows.append((config_json(config), timed.setdefault(config, {})))
                timed[config][name] = seconds
        rejected = [
            (config_json(config), why.kind, why.reason)
            for config, why in self._trials.rejected.items()
            if why.kind != DUPLICATE  # Which of two is the duplicate depends on their order.
        ]
        _compiler.store_cached(self._key, json.dumps([rows, rejected]).encode())

    def restore(self) -> int:
        """Returns how many timings there were."""
        rows, rejected = json.loads(_compiler.load_cached(self._key) or b"[[], []]")
        for fields, kind, reason in rejected:
            self._trials.rejected[config_of(fields)] = Rejection(kind, reason)
        places = {name: place for place, name in enumerate(self._names)}
        for fields, times in rows:
            config = config_of(fields)
            for name in times.keys() & places.keys():
                self._search.note(config, places[name], times[name])
        return sum(map(len, self._search.times))
