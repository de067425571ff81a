"""Reads an ONNX graph, by running it on one row whose features are unknowns.

Each tensor is then a constant, or sums of *variables*: the features, and the results of each
operator that is not linear. ONNX's own reference runs the linear operators, on the weights of one
variable after another.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from oxtorus._errors import UnsupportedModelError
from oxtorus._types import Array, Shape
from oxtorus.ml._float import FloatModel, Forest, Head, Layer, Network
from oxtorus.ml._onnx_parts import (
    attributes_of,
    classes_of,
    graph_input,
    links_of,
    pooling_windows,
    unsupported,
)
from oxtorus.ml._onnx_trees import joined, read_trees

_RESHAPES = {"Flatten", "Reshape", "Squeeze", "Unsqueeze"}
# Linear in all inputs together, in any one, and in the first.
_ADDITIVE = {"Add", "Concat", "FeatureVectorizer", "Mean", "Sub", "Sum"}
_PRODUCTS = {"Gemm", "MatMul", "Mul"}
_LINEAR = _RESHAPES | {
    *("ArrayFeatureExtractor", "AveragePool", "Conv", "ConvTranspose", "Div", "Gather"),
    *("GlobalAveragePool", "Neg", "Pad", "ReduceMean", "ReduceSum", "Scaler", "Slice", "Transpose"),
}
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)

# A tensor has a weight on each variable for each element: 3 GB with this many of both.
_MOST_VARIABLES = 20_000


@dataclass(frozen=True)
class _Sums:
    """The constant of each element, and then its weight on each variable that existed by then."""

    terms: Array
    # Increasing functions that were applied last. The client applies them, unless it gets a label.
    links: tuple[str, ...] = ()

    @property
    def shape(self) -> Shape:
        return self.terms.shape[1:]

    def matrix(self, variables: int) -> Array:
        flat = self.terms.reshape(len(self.terms), -1)
        return np.pad(flat, [(0, 1 + variables - len(flat)), (0, 0)])


@dataclass(frozen=True)
class _Label:
    scores: _Sums
    classes: Array


def read(model: onnx.ModelProto, shape: Shape, output: str | None) -> tuple[FloatModel, str]:
    """The model for rows of `shape`, and the name of the graph's output that it computes."""
    reader = _Reader(model, shape)
    name, *others = [it.name for it in model.graph.output]
    result = reader.value(name)
    if output == "scores" and isinstance(result, _Label):
        result = reader.value(name := others[0]) if others else result.scores
    if output == "labels" and isinstance(result, _Sums):
        terms = result.matrix(reader.variables)
        scores = _Sums(np.hstack([0 * terms, terms]) if terms.shape[1] == 1 else terms)
        result = _Label(scores, np.arange(scores.shape[0]))
    if isinstance(result, _Label):
        return FloatModel(reader.body(result.scores), Head(result.classes, (), ())), name
    if not isinstance(result, _Sums):
        raise UnsupportedModelError(f"the output {name!r} does not depend on the input")
    shape = result.shape[1:] if result.shape[0] == 1 else result.shape
    return FloatModel(
        reader.body(result), Head(None, result.links, () if shape == (1,) else shape)
    ), name


class _Reader:
    def __init__(self, model: onnx.ModelProto, shape: Shape) -> None:
        self.graph = model.graph
        self.opsets = {it.domain: it.version for it in model.opset_import}
        self.features = self.variables = _checked_count(math.prod(shape))
        # Each with its first variable.
        self.layers: list[tuple[int, Layer]] = []
        self.forests: list[Forest] = []
        self.values: dict[str, Any] = {"": None}
        for tensor in self.graph.initializer:
            self.values[tensor.name] = onnx.numpy_helper.to_array(tensor)
        name, shape, _ = graph_input(model, shape)
        self.values[name] = _Sums(np.eye(1 + self.features)[:, 1:].reshape(-1, *shape))

    def value(self, name: str) -> Any:
        """Runs only the nodes that it depends on."""
        wanted, nodes = {name} - self.values.keys(), []
        for node in reversed(self.graph.node):
            if wanted & set(node.output):
                nodes.append(node)
                wanted |= set(node.input) - self.values.keys()
        for node in reversed(nodes):
            try:
                results = self.run(node, [self.values[it] for it in node.input])
            except (UnsupportedModelError, MemoryError):
                raise
            # The reference raises whatever NumPy does.
            except Exception as error:
                raise unsupported(node, f" on these operands: {error!r}") from error
            if wanted & set(node.output[len(results) :]):
                raise unsupported(node, " with several outputs")
            self.values.update(zip(node.output, results, strict=False))
        return self.values[name]

    def body(self, scores: _Sums) -> Network | Forest:
        terms = scores.matrix(self.variables)
        weights, bias = terms[1:], terms[0]
        if not self.forests:
            return Network([layer for _, layer in self.layers], weights, bias).pruned()
        if self.layers or weights[: self.features].any():
            raise UnsupportedModelError("trees cannot be combined with a linear model or a network")
        return joined(self.forests, weights[self.features :], bias)

    def run(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
        operator, attributes = node.op_type, attributes_of(node)
        unknown = [it for it in inputs if isinstance(it, _Sums | _Label)]
        if not unknown:
            return self.reference(node)(inputs)
        x = unknown[0]
        if isinstance(x, _Label):
            if operator == "ArrayFeatureExtractor":
                return [replace(x, classes=inputs[0].ravel()[x.classes])]
            if operator in {*_RESHAPES, "Cast", "Identity"}:
                return [x]
            raise unsupported(node, " on a label")
        is_cast = operator == "Cast" and attributes["to"] in _FLOATS
        # Rows never have a missing value.
        is_idle = operator == "Imputer" and math.isnan(attributes.get("replaced_value_float", 0))
        if is_cast or is_idle or operator in ("Identity", "Dropout", "ZipMap"):
            return [x]
        if operator == "Shape":
            return self.reference(node)([x.terms[0]])
        if operator == "ArgMax":
            if x.shape[attributes.get("axis", 0)] != x.terms[0].size or attributes.get(
                "select_last_index"
            ):
                raise unsupported(node, ", except for the first greatest of all scores")
            return [_Label(x, np.arange(x.terms[0].size))]
        if any(isinstance(it, _Label) or it.links for it in unknown):
            return [self.after_link(node, inputs, x)]
        is_alone = len(unknown) == 1
        if operator in _ADDITIVE or (operator in _PRODUCTS and is_alone):
            return [self.linear(node, inputs)]
        if not is_alone or inputs[0] is not x:
            raise unsupported(node, " on these operands")
        if operator in _LINEAR:
            return [self.linear(node, inputs)]
        if not hasattr(self, handler := f"on_{operator}"):
            raise unsupported(node)
        results: list[Any] = getattr(self, handler)(node, attributes, *inputs)
        return results

    def reference(self, node: onnx.NodeProto) -> Callable[[list[Any]], list[Any]]:
        try:
            evaluator = ReferenceEvaluator(node, opsets=self.opsets)
        except NotImplementedError:
            raise unsupported(node) from None
        return lambda inputs: list(evaluator.run(None, dict(zip(node.input, inputs, strict=True))))

    def linear(self, node: onnx.NodeProto, inputs: list[Any]) -> _Sums:
        run = self.reference(node)
        terms = {
            at: it.matrix(self.variables).reshape(-1, *it.shape)
            for at, it in enumerate(inputs)
            if isinstance(it, _Sums)
        }
        doubles = [
            it.astype(float) if getattr(it, "dtype", None) == np.float32 else it for it in inputs
        ]

        def at_term(term: int, factor: int = 1) -> Array:
            operands = [
                factor * terms[at][term] if at in terms else it for at, it in enumerate(doubles)
            ]
            return np.asarray(run(operands)[0], float)

        origin = at_term(0, factor=0)
        result = np.zeros((1 + self.variables, *origin.shape))
        result[0] = at_term(0)
        for term in range(1, len(result)):
            if any(it[term].any() for it in terms.values()):
                result[term] = at_term(term) - origin
        return _Sums(result)

    def after_link(self, node: onnx.NodeProto, inputs: list[Any], x: _Sums) -> _Sums:
        """What exporters put between a classifier's last function and its outputs."""
        operator, is_sigmoid = node.op_type, x.links == ("sigmoid",)
        is_positive = "log_softmax" not in x.links
        if operator == "Normalizer" and is_positive and attributes_of(node).get("norm") == b"L1":
            return replace(x, links=(*x.links, "normalize"))
        if (
            operator == "Sub"
            and is_sigmoid
            and isinstance(inputs[0], np.ndarray)
            and (inputs[0] == 1).all()
        ):
            return replace(x, terms=-x.terms)
        all_alike = all(isinstance(it, _Sums) and it.links == x.links for it in inputs)
        if operator in _RESHAPES or (operator == "Concat" and is_sigmoid and all_alike):
            return replace(self.linear(node, inputs), links=x.links)
        link, *_ = *(link for it in inputs for link in getattr(it, "links", ())), "arg_max"
        name = link.title().replace("_", "")
        raise UnsupportedModelError(
            f"the operator {name} is supported only at a model's end, and {operator} follows it"
        )

    def new_variables(self, shape: Shape) -> _Sums:
        count = math.prod(shape)
        self.variables = _checked_count(self.variables + count)
        return _Sums(
            np.eye(1 + self.variables, count, count - 1 - self.variables).reshape(-1, *shape)
        )

    def activate(self, x: _Sums, groups: Array, low: float, high: float) -> _Sums:
        """The greatest element of each group on the last axis, clipped.

        A pooling and a ReLU, in either order, become one layer.
        """
        terms = x.matrix(self.variables)[:, groups.reshape(-1, groups.shape[-1])]
        weights, bias = terms[1:], terms[0]
        start, last = self.layers[-1] if self.layers else (self.variables, None)
        is_selection = not bias.any() and ((weights == 1).sum(0) == 1).all()
        is_selection &= np.count_nonzero(weights[start:]) == np.count_nonzero(weights) == bias.size
        if last is not None and is_selection and not self.forests:
            chosen = weights[start:].argmax(0)
            weights = last.weights[:, chosen].reshape(start, len(bias), -1)
            weights = np.pad(weights, [(0, self.variables - start), (0, 0), (0, 0)])
            bias = last.bias[chosen].reshape(len(bias), -1)
            low, high = np.clip([last.low, last.high], low, high).tolist()
        self.layers.append((self.variables, Layer(weights, bias, low, high)))
        return self.new_variables(groups.shape[:-1])

    def on_Clip(self, _: Any, attributes: Any, x: _Sums, low: Any = None, high: Any = None) -> Any:
        low = attributes.get("min", -np.inf) if low is None else low.item()
        high = attributes.get("max", np.inf) if high is None else high.item()
        return [self.activate(x, np.arange(x.terms[0].size).reshape(*x.shape, 1), low, high)]

    def on_Relu(self, node: onnx.NodeProto, _: Any, x: _Sums) -> Any:
        return self.on_Clip(node, {"min": 0.0}, x)

    def on_MaxPool(self, _: Any, attributes: Any, x: _Sums) -> Any:
        return [self.activate(x, pooling_windows(x.shape, attributes), -np.inf, np.inf)]

    def on_GlobalMaxPool(self, node: onnx.NodeProto, _: Any, x: _Sums) -> Any:
        return self.on_MaxPool(node, {"kernel_shape": x.shape[2:]}, x)

    def on_BatchNormalization(self, _: Any, attributes: Any, x: _Sums, *statistics: Array) -> Any:
        channels = (it.astype(float).reshape(-1, *[1] * (len(x.shape) - 2)) for it in statistics)
        scale, shift, mean, variance = channels
        factor = scale / np.sqrt(variance + attributes.get("epsilon", 1e-5))
        terms = x.terms * factor
        terms[0] += shift - mean * factor
        return [_Sums(terms)]

    def on_Sigmoid(self, _: Any, __: Any, x: _Sums) -> Any:
        return [replace(x, links=("sigmoid",))]

    def on_Softmax(self, node: onnx.NodeProto, attributes: Any, x: _Sums) -> Any:
        if x.shape[attributes.get("axis", -1)] != x.terms[0].size:
            raise unsupported(node, ", except over all scores")
        return [replace(x, links=("softmax" if node.op_type == "Softmax" else "log_softmax",))]

    on_LogSoftmax = on_Softmax

    def on_LinearRegressor(self, node: onnx.NodeProto, attributes: Any, x: _Sums) -> Any:
        weights = np.reshape(attributes["coefficients"], (-1, x.terms[0].size))
        terms = x.matrix(self.variables) @ weights.T
        terms[0] += attributes.get("intercepts", 0)
        return [_Sums(terms[:, None], links_of(node, attributes))]

    def on_LinearClassifier(self, node: onnx.NodeProto, attributes: Any, x: _Sums) -> Any:
        (scores,) = self.on_LinearRegressor(node, attributes, x)
        return _classified(attributes, scores, 0)

    def on_TreeEnsembleRegressor(self, node: onnx.NodeProto, attributes: Any, x: _Sums) -> Any:
        terms, count = x.matrix(self.variables), attributes.get("n_targets", 1)
        if terms[1 + self.features :].any():
            raise unsupported(node, " after a network or other trees")
        self.forests.append(read_trees(attributes, terms[: 1 + self.features], count))
        return [replace(self.new_variables((1, count)), links=links_of(node, attributes))]

    def on_TreeEnsembleClassifier(self, node: onnx.NodeProto, attributes: Any, x: _Sums) -> Any:
        count = len(classes_of(attributes))
        # With two classes, the trees may give only the second one's score or probability.
        count = 1 if count == 2 and len(set(attributes["class_ids"])) == 1 else count
        (scores,) = self.on_TreeEnsembleRegressor(node, {**attributes, "n_targets": count}, x)
        is_probability = not scores.links and (self.forests[-1].leaves >= 0).all()
        return _classified(attributes, scores, 1 if is_probability else 0)


def _checked_count(variables: int) -> int:
    if variables > _MOST_VARIABLES:
        raise UnsupportedModelError(
            f"expected up to {_MOST_VARIABLES:,} inputs and neurons, found at least {variables:,}"
        )
    return variables


def _classified(attributes: dict[str, Any], scores: _Sums, total: int) -> list[Any]:
    """A lone score is that of the second of two classes, and both add up to `total`."""
    classes = classes_of(attributes)
    if scores.shape[-1] == 1 and len(classes) == 2:
        terms = np.concatenate([-scores.terms, scores.terms], axis=-1)
        terms[0, :, 0] += total
        scores = replace(scores, terms=terms)
    return [_Label(scores, classes), scores]
