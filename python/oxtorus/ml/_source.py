"""From what the user has trained to a float model, checked against that."""

from __future__ import annotations

import os
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from oxtorus._arguments import needing_extra
from oxtorus._errors import AgreementWarning, FormatError, UnsupportedModelError
from oxtorus._types import Array
from oxtorus.ml._features import column_names
from oxtorus.ml._float import FloatModel, Head
from oxtorus.ml._onnx import read
from oxtorus.ml._onnx_parts import graph_input

# About so many rows go through the source itself, from all over the calibration data.
_CHECKED_ROWS = 1000

# A few may be tied between classes, or lie on a threshold that ONNX has rounded. Below the first
# of these shares there is a warning, and below the second an error.
_USUAL_AGREEMENT, _LEAST_AGREEMENT = 0.99, 0.9

_ONLY_FATAL = 4
_IR_VERSION = 10
_OPSETS = {"": 18, "ai.onnx.ml": 3}


def float_model(source: Any, given: Any, rows: Array, output: str | None) -> FloatModel:
    """`rows` is the calibration data as an array, and `given` the same as it came."""
    is_estimator = hasattr(source, "fit")
    if is_estimator and output == "labels" and not hasattr(source, "classes_"):
        raise ValueError('expected a fitted classifier for output="labels"')
    graph = _converted(source, rows, column_names(given)) if is_estimator else _loaded(source)
    model, name = read(graph, rows.shape[1:], output)
    sample, flat = np.s_[:: -(-len(rows) // _CHECKED_ROWS)], rows.reshape(len(rows), -1)
    count, head = len(rows[sample]), model.head
    if is_estimator:
        expected = _predicted(source, (given if hasattr(given, "columns") else rows)[sample], head)
        # The graph has its own form of labels and of shapes.
        if head.classes is None:
            head = replace(head, shape=expected.shape[1:])
        elif hasattr(source, "classes_"):
            head = replace(head, classes=np.array(source.classes_.tolist()))
    else:
        expected = _run(graph, name, rows[sample]).reshape(count, -1)
        if (
            output == "labels"
            and (own := read(graph, rows.shape[1:], None)[0].head).classes is None
        ):
            middle = 0.5 if own.links else 0
            expected = expected.argmax(1) if expected.shape[1] > 1 else expected > middle

    share, size = 0.0, model.predict(flat[sample]).size
    if expected.size == size:
        model = replace(model, head=head)
        found = model.predict(flat[sample])
        share = head.agreement(found, expected.reshape(found.shape), model.deviation(flat))
    doubt = f"its ONNX graph, as it was read, agrees with the model on only {share:.1%} of rows"
    if share < _LEAST_AGREEMENT:
        raise UnsupportedModelError(
            f"{doubt}. ONNX has 32 bits, so centre any feature that varies little for its size"
            if is_estimator
            else doubt
        )
    if share < _USUAL_AGREEMENT:
        warnings.warn(doubt, AgreementWarning, stacklevel=3)
    return model


def _predicted(estimator: Any, X: Any, head: Head) -> Array:
    """What the estimator has for the output of this head."""
    if head.classes is not None or not hasattr(estimator, "classes_"):
        return np.asarray((getattr(estimator, "predict", None) or estimator.transform)(X))
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(X))
    scores: Array = estimator.decision_function(X).reshape(len(X), -1)
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


def _loaded(source: Any) -> onnx.ModelProto:
    if isinstance(source, onnx.ModelProto):
        return source
    if not isinstance(source, bytes | str | os.PathLike):
        raise TypeError(
            "expected a fitted scikit-learn estimator, or an ONNX model, its bytes or its path; "
            f"found {type(source).__name__}. Export other models to ONNX first"
        )
    try:
        graph = onnx.load_from_string(source) if isinstance(source, bytes) else onnx.load(source)
    except DecodeError as error:
        raise FormatError(f"expected an ONNX model: {error}") from None
    if not graph.graph.output:
        raise FormatError("expected an ONNX model, found none with an output")
    return graph


def _converted(estimator: Any, rows: Array, columns: tuple[str, ...] | None) -> onnx.ModelProto:
    # These take a second to import, and an ONNX model needs neither.
    with needing_extra("ml"):
        from skl2onnx import convert_sklearn
        from skl2onnx.common.data_types import FloatTensorType
        from sklearn.compose import ColumnTransformer
        from sklearn.utils.validation import check_is_fitted

    check_is_fitted(estimator)
    if isinstance(getattr(estimator, "classes_", None), list):
        raise UnsupportedModelError("it gives several labels for a row; compile a model for each")
    if rows.shape[1:] != (features := getattr(estimator, "n_features_in_", rows.shape[1]),):
        raise ValueError(f"expected rows of {features} features, found shape {rows.shape}")
    # In a pipeline, skl2onnx hands a classifier an option that LinearSVC then refuses.
    options: dict[int, Any] = {id(step): {} for _, step in getattr(estimator, "steps", [])[-1:]}
    # One that picks columns by name needs an input for each.
    names = columns if isinstance(_first_step(estimator), ColumnTransformer) else None
    inputs = [(name, FloatTensorType([None, 1 if names else features])) for name in names or "X"]
    try:
        graph: onnx.ModelProto = convert_sklearn(
            estimator, initial_types=inputs, target_opset=_OPSETS, options=options
        )
    except (RuntimeError, NotImplementedError, ValueError) as error:
        # Its own message can list every weight.
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise UnsupportedModelError(f"skl2onnx cannot convert it: {cause}") from error
    if names:
        _join_inputs(graph.graph)
    return graph


def _first_step(estimator: Any) -> Any:
    return _first_step(estimator.steps[0][1]) if hasattr(estimator, "steps") else estimator


def _join_inputs(graph: onnx.GraphProto) -> None:
    """Makes them the columns of one input."""
    for at, column in enumerate(graph.input):
        graph.initializer.append(onnx.numpy_helper.from_array(np.array([at]), f"(column {at})"))
        gather = onnx.helper.make_node("Gather", ["(row)", f"(column {at})"], [column.name], axis=1)
        graph.node.insert(0, gather)
    row = onnx.helper.make_tensor_value_info("(row)", onnx.TensorProto.FLOAT, [1, len(graph.input)])
    del graph.input[:]
    graph.input.append(row)


def _run(graph: onnx.ModelProto, output: str, rows: Array) -> Array:
    """All rows at once, which shows a graph that mixes them, unless it is for a batch of one."""
    copy = onnx.ModelProto()
    copy.CopyFrom(graph)
    # The runtime refuses the newest version of the format, which new graphs have by default.
    copy.ir_version = min(graph.ir_version, _IR_VERSION)
    options = onnxruntime.SessionOptions()
    # What it would log comes back as an exception.
    options.intra_op_num_threads, options.log_severity_level = 1, _ONLY_FATAL
    feed, shape, dtype = graph_input(graph, rows.shape[1:])
    batches = [rows.reshape(-1, *shape[1:]).astype(dtype)]
    try:
        session = onnxruntime.InferenceSession(
            copy.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        if session.get_inputs()[0].shape[:1] == [1]:
            batches = np.split(batches[0], len(rows))
        results = [it for batch in batches for it in session.run([output], {feed: batch})[0]]
    # Its errors have no other base.
    except Exception as error:
        raise UnsupportedModelError(f"ONNX Runtime cannot run it: {error}") from error
    return np.array([list(it.values()) if isinstance(it, dict) else it for it in results])
