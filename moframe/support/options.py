"""`--option KEY=VALUE`, where the value is a Python literal or else text."""

import ast
from typing import Any

from moframe.errors import InputError


def parsed_options(texts: list[str] | None) -> dict[str, Any]:
    """Texts KEY=VALUE as a dictionary. A value is a Python literal, or else text."""
    options = {}
    for text in texts or []:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--option needs KEY=VALUE, not {text!r}.")
        try:
            options[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            options[key] = value
    return options
