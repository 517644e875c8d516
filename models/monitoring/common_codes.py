"""Tells a site's codes, which many patients share, from one patient's free text."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from math import isfinite

from models.catalogue import ObservationKey
from models.cohort.keys import KeyReader
from models.privacy import MIN_GROUP_SIZE

# What is counted in place of a code that too few patients have had.
RARE = "rare codes"
# One patient may have a birthday, and so two ages in whole years.
_MIN_AGES = 3
_MAX_TEXTS = 20_000


class CommonCodes:
    """The codes and keys that several patients have had. It holds only hashes, in memory."""

    def __init__(self) -> None:
        # For each text, each named patient's first age, and under None every other record's age.
        self._rare = OrderedDict[int, dict[int | None, set[int]]]()
        self._common: set[int] = set()

    def add(self, keys: Iterable[ObservationKey], age: float, patient: Hashable | None) -> None:
        """Note one record's keys. `patient` is None for a record that names nobody."""
        if not isfinite(age):
            return
        years, who = int(age), None if patient is None else hash(patient)
        if len(self._common) > _MAX_TEXTS:
            self._common.clear()
        for text in {hash(text) for key in keys for text in (key, key[0])} - self._common:
            patients = self._rare.pop(text, {})
            ages = patients.setdefault(who, {years})
            if who is None:
                ages.add(years)
            named = len(patients) - (None in patients)
            if named >= MIN_GROUP_SIZE or len(set().union(*patients.values())) >= _MIN_AGES:
                self._common.add(text)
            else:
                self._rare[text] = patients
        while len(self._rare) > _MAX_TEXTS:
            self._rare.popitem(last=False)

    def storable_key(self, key: ObservationKey, reader: KeyReader) -> ObservationKey | None:
        """The key if it is common, or else the catalogue's own words for it, if it can be read."""
        if hash(key) in self._common:
            return key
        test = reader.identify(key)[0]
        return (test.name, test.unit, None) if test and not reader.match(key).exclusion else None

    def storable_code(self, key: ObservationKey, reader: KeyReader) -> str:
        """The key's code if that is common, or else its test's name, or else `RARE`."""
        if hash(key[0]) in self._common:
            return key[0]
        test = reader.identify(key)[0]
        return test.name if test else RARE
