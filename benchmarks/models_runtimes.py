"""Compares `cuvet check MODEL FOLDER` with what the ONNX Runtime in each folder really loads.

usage: models_runtimes.py FOLDER...

Fill each with `pip install --no-deps --target FOLDER onnxruntime==VERSION`. Releases before 1.19
need NumPy 1 in there too.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx

from measure import CUVET

# It runs in a process of its own, since one process can import only one release.
LIST_REFUSED = """
import sys
sys.path.insert(0, sys.argv[1])
import onnxruntime
for path in sys.argv[2:]:
    try:
        onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    except Exception:
        print(path)
"""


def write_model(folder: str, ir_version: int, opset: int, ml_opset: int) -> str:
    helper = onnx.helper
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", ml_opset)]
    path = os.path.join(folder, f"ir{ir_version}-opset{opset}-ml{ml_opset}.onnx")
    onnx.save(helper.make_model(graph, ir_version=ir_version, opset_imports=opsets), path)
    return path


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    total = wrong = refusals = 0
    with tempfile.TemporaryDirectory() as scratch:
        models = [write_model(scratch, ir, 13, 1) for ir in range(3, 17)]
        models += [write_model(scratch, 7, opset, 1) for opset in range(14, 32)]
        models += [write_model(scratch, 7, 13, ml_opset) for ml_opset in range(2, 8)]
        for folder in sys.argv[1:]:
            loader = [sys.executable, "-c", LIST_REFUSED, folder, *models]
            refused = set(subprocess.check_output(loader, text=True).split()) & set(models)
            check = [CUVET, "check", "--format", "json", "--gpu", "h100", folder, *models]
            findings = json.loads(subprocess.run(check, capture_output=True).stdout)["findings"]
            predicted = {f["paths"][0] for f in findings if f["rule"] == "model-too-new"}
            differing = sorted(Path(path).name for path in refused ^ predicted)
            print(f"{folder}: refuses {len(refused)} of {len(models)}", *differing)
            total += len(models)
            refusals += len(refused)
            wrong += len(differing)
    print(f"{total - wrong} of {total} predictions are right, {refusals} of them refusals")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
