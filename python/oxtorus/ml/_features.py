"""Rows as users have them: arrays, lists, sparse matrices and data frames."""

from __future__ import annotations

from typing import Any

import numpy as np

from oxtorus._types import Array


def finite_rows(X: Any) -> Array:
    """Features as floats."""
    rows = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
    if rows.dtype.kind not in "biufOSU":
        raise TypeError(f"expected real features, found {rows.dtype}")
    rows = rows.astype(float)
    if np.ma.isMaskedArray(X):
        rows[np.ma.getmaskarray(X)] = np.nan
    if not np.isfinite(rows).all():
        place = np.argwhere(~np.isfinite(rows))[0].tolist()
        raise ValueError(f"expected finite features, found NaN or infinity at {place}")
    return rows


def column_names(X: Any) -> tuple[str, ...] | None:
    """Those of a data frame, or of one row of it."""
    names = X.columns if hasattr(X, "columns") else X.index if hasattr(X, "iloc") else ()
    return tuple(names) if any(isinstance(it, str) for it in names) else None
