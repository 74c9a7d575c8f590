"""Fills the templates. All that goes into them is escaped, and no script or style runs but those hashed here."""

import hashlib
import re
from base64 import b64encode
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from stream.alerts.tracker import RELEASE
from stream.evaluation import summary
from stream.formats.times import iso
from stream.telemetry.terminal import plain
from stream.web import charts

STYLE, SCRIPT = (files(__package__).joinpath("static", name).read_text("utf-8") for name in ("page.css", "page.js"))
PLOTLY = get_plotlyjs()
# Plotly adds a style sheet for maps, which the policy would refuse, unless an element has that sheet's id.
UNWANTED_STYLES = re.findall(r'getElementById\("([0-9a-f]{64})"\)', PLOTLY)


def policy(*, live: bool) -> str:
    """The Content-Security-Policy. Plotly adds its rules through the DOM to a style element, which is empty."""
    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_hashed(STYLE)} {_hashed('')}; script-src {_hashed(SCRIPT)} "
        + ("'self'; connect-src 'self'; frame-ancestors 'none'" if live else _hashed(PLOTLY))
    )


def render(template: str, **context: Any) -> bytes:
    return _templates.get_template(template).render(context).encode(errors="backslashreplace")


def _hashed(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _shown(value: Any) -> Any:
    """Control characters are spelled out, so that one key cannot pass for another or reverse the text after it."""
    return plain(value).plain if type(value) is str else value


def _value(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _clock(time: str | float) -> str:
    return (time if isinstance(time, str) else iso(time))[:19].replace("T", " ")


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"style": STYLE, "script": SCRIPT, "unwanted_styles": UNWANTED_STYLES}
_templates.globals |= {"release": RELEASE, "charts": charts, "summary": summary}
_templates.filters |= {
    "clock": _clock,
    "commas": "{:,}".format,
    "json": lambda chart: msgspec.json.encode(chart).decode(),  # with null for NaN, unlike `tojson`
    "number": summary.number,
    "percent": "{:.0%}".format,
    "value": _value,
}
