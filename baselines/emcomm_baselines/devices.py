"""Choosing where torch runs, and what that device can do."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils._triton import has_triton

_AMPERE = (8, 0)  # the first cards with bfloat16 and TF32, and the oldest that Triton supports


def resolve_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError:
        raise ValueError(f"unknown device {name!r}: use cpu, cuda or cuda:N") from None
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"device {name!r} is not supported: use cpu, cuda or cuda:N")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device {name!r} is not available on this machine")
    return device


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= _AMPERE
    return torch.cpu._is_avx512_bf16_supported()


def usable_precision(device: torch.device, wanted: str) -> str:
    """Float32 where the device would only emulate the precision, which is slower."""
    native = has_bfloat16(device) and (wanted == "bfloat16" or device.type == "cuda")
    if wanted == "bfloat16" and not native:
        warnings.warn(f"{device} has no native bfloat16, so training uses float32", stacklevel=2)
    return wanted if native else "float32"


def obstacle_to_compiling(device: torch.device) -> str | None:
    if device.type != "cuda":
        return None
    if torch.cuda.get_device_capability(device) < _AMPERE:
        return "this card is too old for Triton"
    return None if has_triton() else "Triton is not installed"


@contextmanager
def allowing_tf32(allowed: bool) -> Iterator[None]:
    """On CUDA. From torch 2.9, the older switches cannot be read once the newer ones were set."""
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    newer: Any = (matmul, cudnn.conv, cudnn.rnn) if hasattr(cudnn, "conv") else ()
    precisions = [backend.fp32_precision for backend in newer]
    before = [x == "tf32" for x in precisions[:2]] or [matmul.allow_tf32, cudnn.allow_tf32]
    matmul.allow_tf32 = cudnn.allow_tf32 = allowed
    try:
        yield
    finally:
        matmul.allow_tf32, cudnn.allow_tf32 = before
        for backend, precision in zip(newer, precisions, strict=True):
            backend.fp32_precision = precision
