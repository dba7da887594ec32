"""Prints a checksum for each of a range of PyTorch jobs. Needs a GPU.

Run it on an install and on its slimmed copy, and compare the output.
"""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402

Tensor = Any
FLOATS = [torch.float64, torch.float32, torch.float16, torch.bfloat16]


def random(*shape: int, dtype: object = torch.float32) -> Tensor:
    return torch.randn(*shape, device="cuda").to(dtype)


def matmul(dtype: object, tf32: bool = False) -> list[Tensor]:
    torch.backends.cuda.matmul.allow_tf32 = tf32
    shapes = [(4096, 4096, 4096), (1, 1024, 4096), (77, 333, 129), (16, 8192, 512)]
    results = [random(m, k, dtype=dtype) @ random(k, n, dtype=dtype) for m, k, n in shapes]
    results.append(random(8, 96, 64, dtype=dtype) @ random(8, 64, 80, dtype=dtype))
    results.append(nn.Linear(512, 768).to("cuda", dtype)(random(200, 512, dtype=dtype)))
    torch.backends.cuda.matmul.allow_tf32 = False
    return results


def narrow_matmul() -> list[Tensor]:
    one = torch.ones((), device="cuda")
    a, b = (random(1024, 1024, dtype=torch.float8_e4m3fn) for _ in range(2))
    c, d = ((random(512, 512) * 20).to(torch.int8) for _ in range(2))
    return [torch._scaled_mm(a, b.t(), one, one, out_dtype=torch.bfloat16), torch._int_mm(c, d.t())]


def with_gradients(model: Any, *shape: int, dtype: object = torch.float32) -> list[Tensor]:  # noqa: ANN401
    data = random(*shape, dtype=dtype).requires_grad_()
    output = model.to("cuda", dtype)(data)
    output = output[0] if isinstance(output, tuple) else output
    output.float().square().mean().backward()
    return [output, data.grad, *(parameter.grad for parameter in model.parameters())]


def convolution(dtype: object) -> list[Tensor]:
    flat = nn.Sequential(nn.Conv2d(3, 64, 7, 2), nn.BatchNorm2d(64), nn.Conv2d(64, 128, 3))
    deep = nn.Sequential(nn.Conv3d(8, 16, 3), nn.ConvTranspose3d(16, 8, 3))
    last = nn.Conv2d(64, 64, 3, groups=4).to(memory_format=torch.channels_last)
    return [
        *with_gradients(flat, 16, 3, 96, 96, dtype=dtype),
        *with_gradients(deep, 2, 8, 16, 16, 16, dtype=dtype),
        *with_gradients(last, 8, 64, 32, 32, dtype=dtype),
    ]


def attention(backend: object) -> list[Tensor]:
    query, key, value = (random(2, 8, 512, 64, dtype=torch.float16) for _ in range(3))
    with sdpa_kernel(backend):
        return [nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)]


def fft() -> list[Tensor]:
    sizes = [64, 100, 127, 1000, 1024, 4099, 65536, 1 << 20]
    results = [torch.fft.rfft(random(4, n, dtype=t)) for n in sizes for t in FLOATS[:2]]
    results += [torch.fft.ifft2(random(96, 200) + 0j), torch.fft.fftn(random(32, 48, 20))]
    return [*results, torch.fft.rfft(random(8, 256, dtype=torch.float16))]


def linalg() -> list[Tensor]:
    a = random(300, 300, dtype=torch.float64)
    positive = a @ a.T + torch.eye(300, device="cuda")
    solved = [torch.linalg.solve(a, positive), torch.linalg.cholesky(positive)]
    return [*torch.linalg.svd(a), *torch.linalg.qr(a), *torch.linalg.eigh(positive), *solved]


def sparse() -> list[Tensor]:
    # Whole numbers, so that the order of the sums does not matter.
    a = (random(1024, 1024) > 2).float().to_sparse_csr()
    return [a @ random(1024, 64).round(), a @ random(1024).round(), (a @ a).to_dense()]


def nccl() -> list[Tensor]:
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    data, gathered = random(1 << 20), random(1 << 20)
    dist.all_reduce(data)
    # On one rank, only a scaled sum and a send to oneself launch NCCL's own kernels.
    dist.all_reduce(data, op=dist._make_nccl_premul_sum(0.5))
    dist.all_to_all_single(gathered, data)
    torch.cuda.synchronize()
    dist.destroy_process_group()
    return [data, gathered]


def training() -> list[Tensor]:
    model = nn.TransformerEncoderLayer(256, 8, batch_first=True).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for _ in range(3):
        with torch.autocast("cuda", torch.bfloat16), sdpa_kernel(SDPBackend.MATH):
            loss = model(random(16, 64, 256)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return list(model.parameters())


def main() -> None:
    torch.backends.cudnn.deterministic = True
    backends = [
        SDPBackend.FLASH_ATTENTION,
        SDPBackend.EFFICIENT_ATTENTION,
        SDPBackend.CUDNN_ATTENTION,
    ]
    jobs: dict[str, Callable[[], list[Tensor]]] = {
        **{f"matmul {dtype}": partial(matmul, dtype) for dtype in FLOATS},
        "matmul tf32": partial(matmul, torch.float32, tf32=True),
        "matmul fp8 and int8": narrow_matmul,
        **{f"convolution {dtype}": partial(convolution, dtype) for dtype in FLOATS},
        **{f"attention {backend.name}": partial(attention, backend) for backend in backends},
        "lstm": lambda: with_gradients(nn.LSTM(128, 256, 2), 40, 16, 128),
        "gru": lambda: with_gradients(nn.GRU(128, 256), 40, 16, 128, dtype=torch.float16),
        **{job.__name__: job for job in (fft, linalg, sparse, nccl, training)},
    }
    for name, job in jobs.items():
        torch.manual_seed(0)
        digest = hashlib.sha1()
        for tensor in job():
            digest.update(tensor.detach().contiguous().view(torch.uint8).cpu().numpy().tobytes())
        print(f"{name}: {digest.hexdigest()[:16]}", flush=True)


if __name__ == "__main__":
    main()
