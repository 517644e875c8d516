"""Counts of live traffic."""

import threading
from collections import Counter, deque
from collections.abc import Collection

from app.serving.predictor import Answer, TrafficSample
from app.store import traffic, value_counts
from app.store.database import Database
from models.cohort import Preprocessor
from models.inference import Model
from models.monitoring.common_codes import CommonCodes
from models.monitoring.counts import StreamCounter
from models.tasks import TASKS, Task

# Only this many records are kept between flushes, so counting costs little under load.
_MAX_RECORDS = 256
_MAX_KEYS = 200
# A flush stalls requests for some milliseconds, so heavy traffic defers it for this many ticks,
# and then only a sample is counted.
_MAX_DEFERRALS, _HEAVY_SAMPLE = 9, 64


class TrafficCounter:
    """Buffers samples in memory, and flushes their counts to the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._pending = {task: deque[tuple[Preprocessor, TrafficSample]]() for task in TASKS}
        self._codes = CommonCodes()
        self._counters = {task: StreamCounter(self._codes) for task in TASKS}
        # Each is written by one thread only: the first by requests, the second by a flush.
        self._added, self._flushed = dict.fromkeys(TASKS, 0), dict.fromkeys(TASKS, 0)
        self._last_total = self._deferrals = 0

    def has_room(self, task: Task) -> bool:
        """Whether a sample would be kept, and so is worth making."""
        return len(self._pending[task]) < _MAX_RECORDS

    def add(self, model: Model, answers: Collection[Answer]) -> None:
        self._added[model.task] += len(answers)
        for _, sample in answers:
            if sample and self.has_room(model.task):
                self._pending[model.task].append((model.preprocessor, sample))

    def tick(self) -> None:
        total = sum(self._added.values())
        heavy, self._last_total = total - self._last_total > _MAX_RECORDS, total
        self._deferrals = self._deferrals + 1 if heavy and self._deferrals < _MAX_DEFERRALS else 0
        if not self._deferrals:
            self.flush(_HEAVY_SAMPLE if heavy else _MAX_RECORDS)

    def flush(self, limit: int = _MAX_RECORDS) -> None:
        with self._lock:
            for task, pending in self._pending.items():
                # Taken off the front, since requests go on adding at the back meanwhile.
                samples = [pending.popleft() for _ in range(len(pending))]
                if samples or self._added[task] > self._flushed[task]:
                    self._store(task, samples[-limit:])

    def _store(self, task: Task, samples: list[tuple[Preprocessor, TrafficSample]]) -> None:
        records = self._added[task] - self._flushed[task]
        self._flushed[task] += records
        counter = self._counters[task]
        for _, sample in samples:
            self._codes.add(
                sample.keys, sample.age, next(iter(sample.patient_ids), sample.encounter)
            )
        for preprocessor, sample in samples:
            patient = sample.encounter or sample.age
            counter.add(preprocessor, patient, sample.keys, sample.used, sample.ignored)
        day, values = counter.take(records)
        shapes = Counter(self._shape(*pair) for pair in samples if pair[1].used is not None)
        with self._database.write(traffic.TRAFFIC_LOCK) as connection:
            value_counts.add(connection, task, day, values)
            if shapes:
                traffic.add(connection, task, shapes)

    def _shape(self, preprocessor: Preprocessor, sample: TrafficSample) -> traffic.StoredShape:
        sent = list(dict.fromkeys(sample.keys))[:_MAX_KEYS]
        keys = filter(None, (self._codes.storable_key(key, preprocessor.keys) for key in sent))
        return traffic.StoredShape(traffic.age_band(sample.age), frozenset(keys), sample.diagnosed)
