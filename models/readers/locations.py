"""When each stay first moved into an ICU, from the times at which it entered each place."""

import numpy as np

from models.arrays import Floats, Ints, Mask


def first_icu_moves(stays: int, stay: Ints, time: Floats, is_icu: Mask) -> Floats:
    """By stay, the first entry into an ICU from elsewhere, or NaN. Rows may be in any order.

    Of places entered at one time, such as a unit and a service, an ICU counts.
    """
    known = np.flatnonzero((stay >= 0) & ~np.isnan(time))
    rows = known[np.lexsort((~is_icu[known], time[known], stay[known]))]
    rows = rows[(np.diff(stay[rows], prepend=-1) != 0) | (np.diff(time[rows], prepend=0) != 0)]
    before, after = rows[:-1], rows[1:]
    moves = after[(stay[before] == stay[after]) & ~is_icu[before] & is_icu[after]]
    first = np.full(stays, np.nan)
    np.fmin.at(first, stay[moves], time[moves])
    return first
