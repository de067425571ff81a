"""What single parts of an ONNX graph say: its input, and the attributes of its nodes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import onnx

from oxtorus._errors import UnsupportedModelError
from oxtorus._types import Array, Shape

_LINKS = {b"NONE": (), b"LOGISTIC": ("sigmoid",), b"SOFTMAX": ("softmax",)}


def graph_input(model: onnx.ModelProto, shape: Shape) -> tuple[str, Shape, Any]:
    """The name and the dtype of the one input, and its shape for one row."""
    constants = {it.name for it in model.graph.initializer}
    inputs = [it for it in model.graph.input if it.name not in constants]
    if len(inputs) != 1:
        raise UnsupportedModelError(f"expected a model with one input, found {len(inputs)}")
    tensor = inputs[0].type.tensor_type
    if (batch := tensor.shape.dim[0].dim_value if tensor.shape.dim else 0) > 1:
        raise UnsupportedModelError(
            f"the model takes exactly {batch} rows; export it for one row, or for any number"
        )
    declared = tuple(axis.dim_value for axis in tensor.shape.dim[1:])
    if declared and all(declared):
        # Any other shape of that size, such as one with channels last, has another order.
        if _long_axes(shape) not in (_long_axes(declared), [math.prod(declared)]):
            raise ValueError(f"the model takes rows of shape {declared}, found {shape}")
        shape = declared
    return inputs[0].name, (1, *shape), onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)


def _long_axes(shape: Shape) -> list[int]:
    return [length for length in shape if length != 1]


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    """By name, with tensors as arrays."""
    values = {it.name: onnx.helper.get_attribute_value(it) for it in node.attribute}
    return {
        name: onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
        for name, value in values.items()
    }


def unsupported(node: onnx.NodeProto, how: str = "") -> UnsupportedModelError:
    """The error that names a node's operator."""
    name = f" (node {node.name!r})" if node.name else ""
    return UnsupportedModelError(f"the operator {node.op_type}{name} is not supported{how}")


def links_of(node: onnx.NodeProto, attributes: dict[str, Any]) -> tuple[str, ...]:
    """The functions that a model of ONNX-ML applies to its scores."""
    transform = attributes.get("post_transform", b"NONE")
    if transform not in _LINKS:
        raise unsupported(node, f" with the transform {transform.decode()}")
    return _LINKS[transform]


def classes_of(attributes: dict[str, Any]) -> Array:
    """A classifier's labels."""
    if strings := attributes.get("classlabels_strings"):
        return np.array([it.decode() for it in strings])
    return np.array(attributes.get("classlabels_ints") or attributes["classlabels_int64s"])


def pooling_windows(shape: Shape, attributes: dict[str, Any]) -> Array:
    """For each result, the places that it reads. A window in the padding has one of them twice."""
    kernel, auto_pad = attributes["kernel_shape"], attributes.get("auto_pad", b"NOTSET")
    axes, places = len(kernel), np.arange(math.prod(shape)).reshape(shape)
    pads = attributes.get("pads", [0] * 2 * axes)
    for axis, length in enumerate(shape[2:]):
        stride, gap = (attributes.get(it, [1] * axes)[axis] for it in ("strides", "dilations"))
        slack, before = length - (kernel[axis] - 1) * gap - 1, pads[axis]
        if auto_pad.startswith(b"SAME"):
            steps = (length - 1) // stride
            before = (max(steps * stride - slack, 0) + (auto_pad == b"SAME_LOWER")) // 2
        else:
            slack += before + pads[axes + axis] + (stride - 1) * attributes.get("ceil_mode", 0)
            steps = min(slack, length + before - 1) // stride
        read = np.arange(steps + 1)[:, None] * stride - before + np.arange(kernel[axis]) * gap
        is_inside = (read >= 0) & (read < length)
        read = np.where(is_inside, read, (read * is_inside).max(1, keepdims=True))
        places = np.moveaxis(places.take(read, axis=2 + axis), 3 + axis, -1)
    return places.reshape(*places.shape[: 2 + axes], -1)
