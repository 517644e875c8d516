"""A reply as a card that a nurse can read at a glance."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import cast
from uuid import uuid4

from app.formats.cds.wording import escape, format_result, format_risk, rule_title, title
from models.errors import ErrorDetail, InvalidInputError
from models.inference import Acuity, Reply, Survival
from models.inference.late import is_late_warning
from models.record import PatientRecord
from models.record.validation import MAX_ERRORS
from models.serialization import Json

_MAX_SUMMARY_LENGTH = 139
_MAX_LISTED = 5
_URGENCY = ("info", "warning", "critical")
_WARNING, _CRITICAL = "**Warning:**", "- **Critical:**"
_UNREADABLE = ("bad_value", "bad_unit")
_REASON_LABELS = {
    "stale": "too old",
    "retracted": "retracted or replaced",
    "no_value": "without a value",
    "not_in_model": "of no use to this model",
    "unknown_code": "under an unknown code",
    "bad_value": "with an unreadable value",
    "bad_unit": "with an unreadable unit",
}
_CHECK = "Check the warning. "
_SETTINGS = {
    "emergency": "in an emergency department",
    "ward": "on a ward",
    "icu": "in an ICU",
}
_REPLY = "wardcast.reply"


def write_cards(reply: Reply, record: PatientRecord) -> Json:
    _check_recent(reply, cast(float, record.context))
    headline, indicator = _acuity(reply, record.age) if "level" in reply else _survival(reply)
    card = {
        "uuid": str(uuid4()),
        "summary": _shorten(headline),
        "indicator": indicator,
        "detail": "\n\n".join(_paragraphs(reply, record.age)),
        "source": {"label": "Wardcast"},
        "extension": {_REPLY: reply},
    }
    needs_check = not all(map(is_late_warning, reply["warnings"]))
    return {"cards": [_flag_warning(card) if needs_check else card]}


def with_danger(survival: Json, acuity: Json) -> Json:
    """The survival card, at least as urgent as the same patient's acuity card, and saying why."""
    need: Acuity = acuity["extension"][_REPLY]
    warned = survival["extension"][_REPLY]["warnings"]
    warnings = [warning for warning in need["warnings"] if warning not in warned]
    lines = [*map(_warning_line, warnings), *_danger_lines(need)]
    summary = survival["summary"]
    if _is_in_danger(need):
        summary = _shorten(f"{summary}. {acuity['summary'].removeprefix(_CHECK)}")
        critical = [line for line in acuity["detail"].splitlines() if line.startswith(_CRITICAL)]
        lines += ["\n".join(critical)] * bool(critical)
    card = survival | {
        "summary": summary,
        "indicator": max(survival["indicator"], acuity["indicator"], key=_URGENCY.index),
        "detail": _insert(lines, survival["detail"]),
        "extension": survival["extension"] | {"wardcast.acuity": need},
    }
    return _flag_warning(card) if warnings else card


def without_acuity(survival: Json) -> Json:
    """The survival card of a patient for whom the acuity model gave no answer."""
    warning = "The acuity model gave no answer, so critical values and NEWS2 were not checked."
    return _flag_warning(
        survival | {"detail": _insert([_warning_line(warning)], survival["detail"])}
    )


def without_risk(acuity: Json) -> Json | None:
    """What stands for a survival card that cannot be made: the acuity card, if it shows danger."""
    if not _is_in_danger(acuity["extension"][_REPLY]):
        return None
    return acuity | {
        "summary": _shorten(f"No risk of death could be estimated. {acuity['summary']}"),
        "extension": {"wardcast.acuity": acuity["extension"][_REPLY]},
    }


def _is_in_danger(reply: Acuity) -> bool:
    return _indicator(reply) != "info"


def _indicator(reply: Acuity) -> str:
    if reply["critical"] or reply["level"] == "intensive":
        return "critical"
    # NEWS2 of 5 sets a low level of nursing care, and still calls for an urgent response.
    return "warning" if reply["rules"] or reply["level"] == "semi-intensive" else "info"


def _flag_warning(card: Json) -> Json:
    """A warning is named in the summary too, since a client may fold the detail away."""
    summary = _shorten(_CHECK + card["summary"].removeprefix(_CHECK))
    indicator = max(card["indicator"], "warning", key=_URGENCY.index)
    return card | {"summary": summary, "indicator": indicator}


def _shorten(summary: str) -> str:
    if len(summary) <= _MAX_SUMMARY_LENGTH:
        return summary
    return summary[: _MAX_SUMMARY_LENGTH - 1].rpartition(" ")[0] + "…"


def _insert(paragraphs: list[str], detail: str) -> str:
    """The detail with these paragraphs too, and every warning at the top."""
    joined = [*paragraphs, *detail.split("\n\n")]
    return "\n\n".join(sorted(joined, key=lambda text: not text.startswith(_WARNING)))


def _check_recent(reply: Reply, since: float) -> None:
    """Refuse a reply that used no recent result, since one from older results would mislead."""
    old = reply["as_of"] and datetime.fromisoformat(reply["as_of"]).timestamp() < since
    if old or not reply["used"]:
        detail = "the patient has recent results, and this model can use none of them"
        error = ErrorDetail(
            location="prefetch.observations", reason="nothing_usable", detail=detail
        )
        causes = [item for item in reply["ignored"] if item["reason"] != "stale"]
        raise InvalidInputError.of([error, *causes[:MAX_ERRORS]])


def _survival(reply: Survival) -> tuple[str, str]:
    high = reply["high_risk"]
    indicator = "warning" if high else "info"
    if _risks_by_setting(reply):
        risks = reply["mortality_risk_by_setting"].values()
        span = f"{format_risk(min(risks))} to {format_risk(max(risks))}"
        return f"Risk of death in hospital: {span}{', high if in an ICU' * high}", indicator
    name = "High risk" if high else "Risk"
    return f"{name} of death in hospital: {format_risk(reply['mortality_risk'])}", indicator


def _risks_by_setting(reply: Survival) -> dict[str, str]:
    """Each setting's risk, if the patient's is unknown and it makes a difference."""
    by_setting = reply["mortality_risk_by_setting"].items()
    risks = {_SETTINGS[setting]: format_risk(risk) for setting, risk in by_setting}
    return risks if reply["setting"] is None and len(set(risks.values())) > 1 else {}


def _acuity(reply: Acuity, age: float) -> tuple[str, str]:
    sentences = [f"Nursing care needed: {reply['level']}"]
    if critical := [used for used in reply["used"] if used["code"] in reply["critical"]]:
        sentences.append(f"Critical: {', '.join(format_result(used, age) for used in critical)}")
    elif reply["rules"]:
        sentences.append(f"Why: {', '.join(rule['name'] for rule in reply['rules'])}")
    return ". ".join(sentences), _indicator(reply)


def _warning_line(warning: str) -> str:
    return f"{_WARNING} {escape(warning)}"


def _danger_lines(reply: Acuity) -> Iterator[str]:
    if reply["rules"]:
        rules = (f"{rule_title(rule['name'])} ({rule['level']})" for rule in reply["rules"])
        yield f"**Rules met:** {escape('; '.join(rules))}"
    if news2 := reply["scores"]["news2"]:
        missing = ", ".join(news2["missing"]).replace("_", " ")
        total = news2["total"]
        yield f"**NEWS2:** {total} or more, without {missing}" if missing else f"**NEWS2:** {total}"
    if excused := ", ".join(map(title, reply["excused"])):
        yield f"**Excused by a chronic state:** {escape(excused)}"


def _paragraphs(reply: Reply, age: float) -> Iterator[str]:
    yield from map(_warning_line, reply["warnings"])
    if "level" in reply:
        yield from _danger_lines(reply)
    elif risks := _risks_by_setting(reply):
        by_setting = ", ".join(f"{risk} {where}" for where, risk in risks.items())
        yield f"**The setting is not known.** The risk is {by_setting}."
    elif reply["setting"]:
        yield f"The risk is for a patient {_SETTINGS[reply['setting']]}."
    if drivers := reply.get("drivers", [])[:_MAX_LISTED]:
        effects = (f"{title(d['code'])} {'↑' if d['effect'] > 0 else '↓'}" for d in drivers)
        yield f"**What moved the answer most:** {escape(', '.join(effects))}"
    critical = reply["critical"] if "level" in reply else []
    as_of = reply["as_of"] and datetime.fromisoformat(reply["as_of"])
    yield "**Newest results**" + (f", up to {as_of:%Y-%m-%d %H:%M} UTC" if as_of else "")
    yield "\n".join(
        f"{_CRITICAL if used['code'] in critical else '-'} {escape(format_result(used, age))}"
        for used in sorted(reply["used"], key=lambda used: used["code"] not in critical)
    )
    if diagnoses := reply["used_diagnoses"]:
        yield f"**Diagnoses:** {escape(', '.join(item['code'] for item in diagnoses))}"
    yield from _ignored_lines(reply["ignored"])
    model = reply["model"]
    yield f"An estimate by {model['task']} model {model['version']}. It is not an assessment."


def _ignored_lines(ignored: list[ErrorDetail]) -> Iterator[str]:
    if counts := Counter(item["reason"] for item in ignored):
        kinds = (f"{count} {_REASON_LABELS[reason]}" for reason, count in counts.most_common())
        yield f"**Left out:** {', '.join(kinds)}"
    unreadable = (item for item in ignored if item["reason"] in _UNREADABLE)
    lines = dict.fromkeys(f"{item['code']}: {item['detail']}" for item in unreadable)
    if lines:
        yield "\n".join(f"- Code {escape(line)}" for line in list(lines)[:_MAX_LISTED])
