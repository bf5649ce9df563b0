"""How a result shows in a terminal and in a notebook."""

import html
from abc import ABC, abstractmethod

import pandas as pd

_MOST_ROWS = 200


class Shown(ABC):
    @abstractmethod
    def _view(self) -> tuple[str, pd.DataFrame]:
        """A headline and a table."""

    def __repr__(self) -> str:
        headline, table = self._view()
        return f"{headline}\n{table.to_string(max_rows=_MOST_ROWS, float_format=_number)}"

    def _repr_html_(self) -> str:
        headline, table = self._view()
        body = table.to_html(max_rows=_MOST_ROWS, float_format=_number)
        return f"<p>{html.escape(headline)}</p>{body}"


def _number(value: float) -> str:
    return f"{value:.6g}"
