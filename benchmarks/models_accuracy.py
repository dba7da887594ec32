"""Compares what `cuvet check` reads from ONNX models with the onnx package, and times the largest.

usage: models_accuracy.py FOLDER...
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from measure import CUVET, compare, measure


def element(code: int) -> str:
    name: str = onnx.TensorProto.DataType.Name(code).lower()
    return {"float": "float32", "double": "float64"}.get(name, name)


def dimension(dim: onnx.TensorShapeProto.Dimension) -> int | str | None:
    known = dim.HasField("dim_value") and dim.dim_value >= 0
    return dim.dim_value if known else dim.dim_param or None


def type_and_shape(proto: onnx.TypeProto) -> tuple[str, list[int | str | None] | None]:
    kind = proto.WhichOneof("value")
    if kind is None:
        return "undefined", None
    inner = getattr(proto, kind)
    if kind == "tensor_type":
        shape = [dimension(dim) for dim in inner.shape.dim] if inner.HasField("shape") else None
        return element(inner.elem_type), shape
    if kind == "map_type":
        name, shape = type_and_shape(inner.value_type)
        return f"map({element(inner.key_type)}, {name})", shape
    name, shape = type_and_shape(inner.elem_type)
    return f"{kind.removesuffix('_type')}({name})", shape


def nodes(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for subgraph in [attribute.g, *attribute.graphs]:
                yield from nodes(subgraph)


def theirs(path: Path) -> dict[str, Any]:
    model = onnx.load(path, load_external_data=False)
    weights = {weight.name for weight in model.graph.initializer}
    functions = {(function.domain, function.name) for function in model.functions}
    inputs = [value for value in model.graph.input if value.name not in weights]
    return {
        "ir_version": model.ir_version,
        "opsets": {opset.domain or "ai.onnx": opset.version for opset in model.opset_import},
        "inputs": [(value.name, *type_and_shape(value.type)) for value in inputs],
        "outputs": [(value.name, *type_and_shape(value.type)) for value in model.graph.output],
        "operators": Counter(
            (node.domain or "ai.onnx", node.op_type)
            for graph in [model.graph, *model.functions]
            for node in nodes(graph)
            if (node.domain, node.op_type) not in functions
        ),
    }


def ours(model: dict[str, Any]) -> dict[str, Any]:
    return {
        "ir_version": model["ir_version"],
        "opsets": {opset["domain"]: opset["version"] for opset in model["opsets"]},
        "inputs": [tuple(value.values()) for value in model["inputs"]],
        "outputs": [tuple(value.values()) for value in model["outputs"]],
        "operators": {(op["domain"], op["name"]): op["nodes"] for op in model["operators"]},
    }


def main() -> None:
    paths = sorted(path for folder in sys.argv[1:] for path in Path(folder).rglob("*.onnx"))
    if not paths:
        sys.exit(__doc__)
    run = subprocess.run([CUVET, "check", "--format", "json", *paths], capture_output=True)
    report = json.loads(run.stdout)
    read = {model["path"]: ours(model) for model in report["models"]}
    differing = [path for path in paths if read.get(str(path)) != theirs(path)]
    faults = [finding for finding in report["findings"] if finding["severity"] != "note"]
    for problem in [*differing, *faults]:
        print(problem)
    print(f"{len(paths) - len(differing)} of {len(paths)} models agree; {len(faults)} alarms")

    largest = max(paths, key=lambda path: path.stat().st_size)
    load = [sys.executable, "-c", "import onnx, sys; onnx.load(sys.argv[1])", str(largest)]
    title = f"{largest}, {largest.stat().st_size / 1e6:.0f} MB"
    compare(title, "onnx.load", measure(load), measure([CUVET, "check", largest]))
    sys.exit(bool(differing or faults))


if __name__ == "__main__":
    main()
