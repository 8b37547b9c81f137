"""Turning a folder of pictures into a features file, with a pretrained encoder."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from emcomm_envs.images import read_picture
from emcomm_envs.storage import write_atomically
from emcomm_envs.worlds.feature_files import FORMAT_VERSION

_BATCH = 16


def embed_folder(
    folder: Path,
    out: Path,
    model: str = "facebook/dinov2-small",
    device: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[Path, str]:
    """Each subfolder is a class. Returns the files that were left out, each with the reason."""
    if out.suffix != ".npz":
        raise ValueError(f"the features file must end in .npz, not {out}")
    if out.exists():
        raise FileExistsError(f"{out} exists: choose another name with --out")
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}")
    out.parent.mkdir(parents=True, exist_ok=True)
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    files = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    labelled = any(len(name.parts) > 1 for name in files)
    skipped = {
        name: "it is in no class's subfolder" for name in files if labelled and len(name.parts) == 1
    }
    files = [name for name in files if name not in skipped]

    encode, features = _encoder(model, device) if files else None, []
    for start in range(0, len(files), _BATCH):
        pictures = []
        for name in files[start : start + _BATCH]:
            try:
                pictures.append(read_picture(folder / name))
            except ValueError as error:
                skipped[name] = str(error)
        if encode and pictures:
            features.append(encode(pictures))
        progress(min(start + _BATCH, len(files)), len(files))
    if not features:
        raise ValueError(f"{folder} holds no picture that can be read")

    kept = [name for name in files if name not in skipped]
    arrays = {"features": np.concatenate(features), "files": np.array([n.as_posix() for n in kept])}
    if labelled:
        arrays["labels"] = np.array([name.parts[0] for name in kept])
    content = io.BytesIO()
    np.savez(content, format_version=FORMAT_VERSION, model=model, allow_pickle=False, **arrays)
    write_atomically(out, content.getvalue())
    return skipped


def _encoder(name: str, device: str | None) -> Callable[[list[Image.Image]], np.ndarray]:
    try:
        import torch
        import transformers
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"embedding needs {error.name}: install emcomm-envs[images]"
        ) from None
    from emcomm_baselines.devices import resolve_device

    transformers.logging.set_verbosity_error()
    where = resolve_device(device)
    processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    network = transformers.AutoModel.from_pretrained(
        name, use_safetensors=True, trust_remote_code=False
    )
    network.to(where).eval()

    @torch.no_grad()
    def encode(pictures: list[Image.Image]) -> np.ndarray:
        inputs = processor(images=pictures, return_tensors="pt").to(where)
        return network(**inputs).pooler_output.flatten(1).float().cpu().numpy()

    return encode
