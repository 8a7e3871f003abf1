"""The counts for each step of time, in a bounded number of steps."""

from collections import defaultdict

from otel_effects._commands.shared.summary import Summary
from otel_effects._model.verdict import Verdict

_MIN_STEPS, _MAX_STEPS = 6, 60
_TURNS_PER_STEP = 20
_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400
# Seconds. Each divides the next, so that steps can be merged as the input turns out to span more time.
STEPS = (
    *(1, 5, 10, 30, _MINUTE, 5 * _MINUTE, 10 * _MINUTE, 30 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR),
    *(days * _DAY for days in (1, 7, 28, 364, 3_640, 36_400)),
)


class Timeline:
    """A summary for each step of time. `step`, in seconds, grows as needed to keep the number of steps bounded."""

    def __init__(self) -> None:
        self.step = STEPS[0]
        # The earliest and the latest start, in nanoseconds.
        self.first = self.last = 0
        self._summaries: defaultdict[int, Summary] = defaultdict(Summary)

    def add(self, verdict: Verdict) -> None:
        start = verdict.turn.start
        if not start:
            return
        self.first, self.last = min(self.first or start, start), max(self.last, start)
        while self._index(self.last) - self._index(self.first) >= _MAX_STEPS:
            self._widen()
        self._summaries[self._index(start)].add(verdict)

    def steps(self) -> list[tuple[int, Summary]]:
        """Return (start in nanoseconds, summary) for each time step, including empty steps."""
        self._merge_sparse_steps()
        indexes = range(self._index(self.first), self._index(self.last) + 1) if self.first else ()
        return [(index * self.step * 10**9, self._summaries.get(index, Summary())) for index in indexes]

    def _merge_sparse_steps(self) -> None:
        """Widen the steps while they average too few turns for a stable rate, keeping at least `_MIN_STEPS`."""
        turns = sum(summary.turns for summary in self._summaries.values())
        while turns < _TURNS_PER_STEP * len(self._summaries) and self.step != STEPS[-1]:
            if (self.last - self.first) / 1e9 < _MIN_STEPS * self._wider():
                break
            self._widen()

    def _wider(self) -> int:
        return STEPS[STEPS.index(self.step) + 1]

    def _index(self, nanoseconds: int) -> int:
        return nanoseconds // (self.step * 10**9)

    def _widen(self) -> None:
        narrow, wide = self._summaries, self._wider()
        self._summaries = defaultdict(Summary)
        for index, summary in narrow.items():
            self._summaries[index * self.step // wide].merge(summary)
        self.step = wide
