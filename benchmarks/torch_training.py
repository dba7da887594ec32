"""Trains three PyTorch models, for the trace_*.py scripts. Needs a GPU.

usage: torch_training.py [--profile] [MODEL...]

Prints a JSON line with a checksum of each model's weights after three steps. Then, for each model's
name on standard input, it trains on for a while and prints the mean seconds of a step. So several
copies can take turns on one GPU.
"""

import contextlib
import hashlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402

Tensor = Any
SECONDS = 0.09


def convolutions() -> tuple[Any, Tensor]:
    layers = [nn.Conv2d(3, 64, 7, 2, 3)]
    for width in (64, 128, 256):
        for _ in range(4):
            layers += [nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, width, 3, 1, 1)]
        layers.append(nn.Conv2d(width, 2 * width, 3, 2, 1))
    return nn.Sequential(*layers), torch.randn(64, 3, 224, 224)


def transformer(width: int, batch: int, length: int) -> tuple[Any, Tensor]:
    layer = nn.TransformerEncoderLayer(width, width // 64, 4 * width, 0.0, batch_first=True)
    model = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)
    return model, torch.randn(batch, length, width)


MODELS: dict[str, Callable[[], tuple[Any, Tensor]]] = {
    "convolutions": convolutions,
    "transformer": lambda: transformer(768, 16, 512),
    "tiny-transformer": lambda: transformer(128, 4, 32),  # The GPU waits for each launch.
}


class Training:
    def __init__(self, name: str) -> None:
        torch.manual_seed(0)
        model, data = MODELS[name]()
        self.model, self.data = model.cuda(), data.cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 1e-4)
        for _ in range(3):
            self.step()
        weights = torch.cat([each.detach().flatten() for each in self.model.parameters()])
        self.checksum = hashlib.sha1(weights.cpu().numpy().tobytes()).hexdigest()[:16]

    def step(self) -> float:
        start = time.perf_counter()
        with torch.autocast("cuda", torch.bfloat16), sdpa_kernel(SDPBackend.MATH):
            loss = self.model(self.data).float().square().mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        loss.item()
        return time.perf_counter() - start

    def measure(self) -> float:
        steps: list[float] = []
        while sum(steps) < SECONDS:
            steps.append(self.step())
        return statistics.mean(steps)


def main() -> None:
    torch.backends.cudnn.deterministic = True
    names = [word for word in sys.argv if word in MODELS]
    trainings = {name: Training(name) for name in names or MODELS}
    print(json.dumps({name: each.checksum for name, each in trainings.items()}), flush=True)
    profiler = torch.profiler.profile() if "--profile" in sys.argv else contextlib.nullcontext()
    with profiler:
        for name in sys.stdin:
            print(trainings[name.strip()].measure(), flush=True)
        if "--profile" in sys.argv:
            os._exit(0)  # The profiler would take long to sort its events.


if __name__ == "__main__":
    main()
