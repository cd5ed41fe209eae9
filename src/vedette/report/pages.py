"""Rendering of every HTML page from the templates beside this file."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from vedette.model.text import duration, plural, printable, size


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("vedette.report"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(duration=duration, plural=plural, size=size)
    return templates


def load_templates() -> None:
    """Compile every template now, so that a server's first pages are quick too."""
    for name in _templates().list_templates():
        _templates().get_template(name)


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped, and its control characters are spelled out."""
    return _templates().get_template(template).render(**values)
