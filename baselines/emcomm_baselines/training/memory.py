"""Memory in training: reusing it on a CPU, and running out of it anywhere."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Stop glibc from handing every step's activations back to the system.

    Faulting the same pages in again otherwise takes a third of a large step.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


@contextmanager
def explaining_exhaustion(batch_size: int, n_seeds: int) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        signs = ("out of memory", "allocate memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        seeds = f", or train fewer than {n_seeds} seeds at once" if n_seeds > 1 else ""
        raise MemoryError(
            f"out of memory: lower batch_size (now {batch_size:,}), n_listeners, n_candidates, "
            f"vocab_size or hidden_size{seeds}"
        ) from error
