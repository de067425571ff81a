"""Compiling a model, and the result."""

from __future__ import annotations

import secrets
import warnings
from typing import Any, Literal

from oxtorus import rlwe
from oxtorus._arguments import needing_extra
from oxtorus._errors import AgreementWarning, UnsupportedModelError
from oxtorus._function import Function
from oxtorus._types import Bit
from oxtorus.ml import _forest, _network, _rectifiers
from oxtorus.ml._client import ClientPart
from oxtorus.ml._coding import Binary, Ranges, Slots, Thermometer
from oxtorus.ml._features import column_names, finite_rows
from oxtorus.ml._float import FloatModel, Forest
from oxtorus.ml._rows import EncryptedRows, ports
from oxtorus.ml._server import CircuitPart, CkksPart, ServerPart
from oxtorus.ml._trial import Trial


class Model:
    """A compiled model: its `client_part`, its `server_part`, and the float model to compare with.

    `agreement` is what `agreement_on` gives for the calibration rows.
    """

    def __init__(
        self, client_part: ClientPart, server_part: ServerPart, exact: FloatModel, calibration: Any
    ) -> None:
        self.client_part, self.server_part, self._float = client_part, server_part, exact
        self.parameters = client_part.parameters
        self._deviation = exact.deviation(client_part._rows(calibration)[0])
        self.agreement = self.agreement_on(calibration)

    @property
    def bootstraps(self) -> int:
        """Those of one row in a large batch, under the default parameters. CKKS takes none."""
        return self.server_part.bootstraps

    def encrypt(self, key: Any, X: Any) -> EncryptedRows:
        """Encrypts one row or many. A value outside its range is clipped, with a warning."""
        return self.client_part.encrypt(key, X)

    def run(self, server: Any, rows: EncryptedRows, *, pack: bool = False) -> EncryptedRows:
        """The encrypted predictions, on an evaluator or on a cluster. `pack` makes them small."""
        return self.server_part.run(server, rows, pack=pack)

    def decrypt(self, key: Any, predictions: EncryptedRows) -> Any:
        """The labels or the numbers."""
        return self.client_part.decrypt(key, predictions)

    def simulate(self, X: Any) -> Any:
        """What `decrypt` will give, from the same gates in the clear. CKKS adds its noise to it."""
        return self.client_part.decode(self.server_part._simulate(self.client_part.encode(X)))

    def agreement_on(self, X: Any) -> float:
        """The share of rows for which it predicts what the float model does.

        That is the same label, or numbers each within 5% of its standard deviation.
        """
        rows, _ = self.client_part._rows(X)
        if not len(rows):
            raise ValueError("expected at least one row, found none")
        found = self.simulate(rows.reshape(-1, *self.client_part.row_shape))
        return self._float.head.agreement(found, self._float.predict(rows), self._deviation)

    def __repr__(self) -> str:
        cost = self.parameters or f"{self.bootstraps} bootstraps"
        return f"Model({self.client_part.id}, {cost}, agreement {self.agreement:.1%})"


def compile(
    source: Any,
    X_calibration: Any,
    *,
    target: Literal["tfhe", "ckks"] = "tfhe",
    output: Literal["labels", "scores"] | None = None,
    agreement: float | None = None,
) -> Model:
    """Quantises a fitted scikit-learn estimator or pipeline, or an ONNX model or its path.

    `X_calibration` has rows like those to come, such as the training rows. The result is that of
    the model's first output, unless `output` asks for the label of the greatest score or for a
    classifier's scores. Precision rises until blends of those rows reach `agreement`, which by
    default is 99.1%, or more for a small circuit or under a thousand rows.

    The `target` "ckks" is for large batches of a linear model or a network. Its keys are those of
    `rlwe`, made from `model.parameters`.
    """
    with needing_extra("ml"):
        from oxtorus.ml._source import float_model

    if target not in ("tfhe", "ckks"):
        raise ValueError(f'expected the target "tfhe" or "ckks", found {target!r}')
    if output not in (None, "labels", "scores"):
        raise ValueError(f'expected the output "labels" or "scores", found {output!r}')
    if agreement is not None and not 0 < agreement <= 1:
        raise ValueError(f"expected an agreement above 0 and up to 1, found {agreement}")
    shaped = finite_rows(X_calibration)
    if shaped.ndim < 2 or len(shaped) < 2 or not shaped.size:
        raise ValueError(f"expected at least two rows of features, found shape {shaped.shape}")
    exact = float_model(source, X_calibration, shaped, output)
    rows = shaped.reshape(len(shaped), -1)
    ranges = Ranges.of(rows, target)
    balanced, units = exact.balanced(rows)
    trial = Trial(balanced, rows, ranges, agreement)
    id, body, depth = secrets.token_hex(8), balanced.body, None
    coding: Binary | Slots | Thermometer
    server_part: ServerPart
    if target == "ckks":
        if isinstance(body, Forest):
            raise UnsupportedModelError('trees compare, which CKKS cannot; use target="tfhe"')
        coding = Slots(ranges.low, ranges.high)
        network, step, reached = _rectifiers.approximate(body, coding, trial)
        depth = _secure_depth(network.depth)
        server_part, result = CkksPart(id, network), Bit[network.sums[-1].shape[1]]
    else:
        coding, gates, step, reached = (
            _forest.quantise(body, ranges, trial)
            if isinstance(body, Forest)
            else _network.quantise(body, rows, ranges, trial)
        )
        x, out = ports(id)
        function = Function(lambda **given: {out: gates(given[x])}, {x: coding.type})
        server_part, result = CircuitPart(id, function.circuit), function.outputs[out]
    if reached < trial.target:
        message = f"even the finest precision agrees on only {reached:.1%} of the trial rows"
        warnings.warn(message, AgreementWarning, stacklevel=2)

    columns = column_names(X_calibration) or tuple(getattr(source, "feature_names_in_", ())) or None
    shape, steps = shaped.shape[1:], tuple((step * units).tolist())
    client_part = ClientPart(id, shape, columns, coding, exact.head, result, steps, depth)
    return Model(client_part, server_part, exact, shaped)


def _secure_depth(depth: int) -> int:
    try:
        rlwe.Parameters.ckks(depth)
    except ValueError:
        raise UnsupportedModelError(
            f'it takes {depth} levels, and no secure set has so many; use target="tfhe"'
        ) from None
    return depth
