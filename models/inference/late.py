"""The warning of an answer for later in the stay than the model learnt from.

It is about the model and holds for most of a ward, so it is no sign that a patient needs a look.
"""

_START = "The survival model learnt from the first "


def late_warning(hours: float) -> str:
    span = f"{hours:g} hours" if hours <= 72 else f"{hours / 24:.3g} days"
    return f"{_START}{span} of stays, so its risk for a patient later in the stay is less certain."


def is_late_warning(text: str) -> bool:
    return text.startswith(_START)
