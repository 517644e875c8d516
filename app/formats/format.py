"""The interface between the prediction path and a wire format."""

from collections.abc import Callable
from typing import NamedTuple

from models.cohort import Preprocessor
from models.inference import Reply
from models.record import PatientRecord


class Format(NamedTuple):
    """A reader and a writer. Both must pickle, since a large body goes to another process."""

    # The preprocessor tells which of a result's several codes the model knows. The flag says
    # whether the record may be stored: if not, its registration need not be read.
    read: Callable[[bytes, Preprocessor, bool], PatientRecord]
    # From the JSON reply to the format's own document. It may refuse, for that record alone.
    write: Callable[[Reply, PatientRecord], object]
    # An EHR's feed carries artefacts, so its bad values are listed rather than refused; and it is
    # stored in its encounter only when the caller asks.
    is_feed: bool
