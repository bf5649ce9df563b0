"""The table of the cells that a run took for outliers."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from mimext.frames.mids import Mids


def distrusted_cells(imp: "Mids") -> pd.DataFrame:
    """Events name a cell by its row's label and its value, which still fit after `filter`."""
    table, rows, columns = imp.table, [], []
    for j, (name, values) in enumerate(zip(table.names, table.values, strict=True)):
        cells = {cell for event in imp.events if event.column == name for cell in event.cells}
        for row in np.isin(values, [value for _, value in cells]).nonzero()[0].tolist():
            if (table.row_label(row), values[row]) in cells:
                rows.append(row)
                columns.append(j)
    found = [imp.source.iloc[row, j] for row, j in zip(rows, columns, strict=True)]
    return pd.DataFrame(
        {"column": imp.source.columns.take(columns), "value": found},
        index=imp.source.index.take(rows),
    )
