"""Renders the templates in templates/, which hold the paragraphs for a paper.

In a template, an empty line ends a paragraph, and any other white space counts as one space.
"""

import re
from functools import cache
from typing import Any

import jinja2

from ..base import target_words
from ..base.errors import counted, joined
from ..data.spaces.plain_names import in_a_sentence
from ..evidence import LEVEL


def render(template: str, **values: Any) -> str:
    """Fill in a template, and return its paragraphs, parted by empty lines."""
    text = _environment().get_template(template).render(values)
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text))
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


@cache
def _environment() -> jinja2.Environment:
    # The output is plain text. Whatever writes it into a page escapes it there.
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    environment.filters |= {
        "counted": counted,
        "joined": joined,
        "in_a_sentence": in_a_sentence,
        "fmt": format,
        "thousands": "{:,}".format,
    }
    environment.globals |= {
        "LEVEL": LEVEL,
        "aim": target_words.aim,
        "direction": target_words.direction,
        "effect_symbol": target_words.effect_symbol,
    }
    return environment
