"""A model's card or a backtest as one HTML file, drawn by the console's own modules."""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

import orjson

from app.console import STATIC, plotly_path, security_policy
from models.serialization import Json

_IMPORT = re.compile(r'^import \{[^}]*\} from "(.+)";$', re.MULTILINE)
_STYLES = ("base.css", "components.css", "card.css")

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{styles}</style>
<main><noscript>This report needs JavaScript. Save it, and open it in a browser.</noscript></main>
<script type="application/json" id="card">{card}</script>
<script>{plotly}</script>
<script type="module">{modules}</script>
</html>
"""


def write_report(card: Json, evaluation: Json) -> str:
    """The report's HTML. `evaluation` is what `wardcast evaluate --json` prints."""
    return _page("Wardcast model card", "report.js", {"card": card, "evaluation": evaluation})


def write_backtest_report(backtest: Json) -> str:
    """The report's HTML. `backtest` is what `wardcast backtest --json` prints."""
    return _page("Wardcast backtest", "backtest/report.js", backtest)


def _page(title: str, module: str, content: Json) -> str:
    scripts = {
        "plotly": plotly_path().read_text("utf-8"),
        "modules": _bundle(STATIC / module, set()),
    }
    hashes = (b64encode(sha256(script.encode()).digest()).decode() for script in scripts.values())
    document = orjson.dumps(content, option=orjson.OPT_NON_STR_KEYS)
    return _PAGE.format(
        title=title,
        policy=security_policy(" ".join(f"'sha256-{digest}'" for digest in hashes)),
        styles="".join((STATIC / "styles" / name).read_text("utf-8") for name in _STYLES),
        # With no angle bracket left in it, no name in the card can end the element.
        card=document.decode().replace("<", "\\u003c"),
        **scripts,
    )


def _bundle(module: Path, included: set[Path]) -> str:
    """A module's source with its imports inlined. No two modules may declare the same name."""
    if module in included:
        return ""
    included.add(module)
    source = re.sub(r"^export ", "", module.read_text("utf-8"), flags=re.MULTILINE)
    return _IMPORT.sub(
        lambda match: _bundle((module.parent / match[1]).resolve(), included), source
    )
