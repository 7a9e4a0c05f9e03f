"""What a graph says of itself."""

import json
from typing import Any


class Report:
    """Tables that print in a terminal as the command's do, and show as HTML in a notebook."""

    def __init__(self, text: str, html: str, as_json: str) -> None:
        self._text = text.rstrip("\n")
        self._html = html
        self._json = as_json

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        result: dict[str, Any] = json.loads(self._json)
        return result

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html


class Plan(Report):
    """The launches of a graph on a target. Its times are a model's estimates."""

    def __init__(self, text: str, html: str, as_json: str, page: str) -> None:
        super().__init__(text, html, as_json)
        self._page = page

    def to_html(self) -> str:
        """The self-contained page that `opforge plan --html` writes, to be saved as UTF-8."""
        return self._page
