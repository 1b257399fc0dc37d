"""The model file: a zip archive of `manifest.json` and raw members, whose comment is a checksum of all before it."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._files import replacing

FORMAT_VERSION = 2
_MANIFEST = "manifest.json"
_SEAL = b"tvmops model sha256:"
_DIGEST_LENGTH = 64


def write(path: Path, manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
    """A failure leaves any earlier file at `path` whole."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = _SEAL + b"0" * _DIGEST_LENGTH
        text = json.dumps({"format": FORMAT_VERSION, **manifest}, separators=(",", ":"), allow_nan=False)
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED)
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents)
    body = buffer.getbuffer()[:-_DIGEST_LENGTH]
    with replacing(path) as partial, open(partial, "wb") as file:
        file.write(body)
        file.write(hashlib.sha256(body).hexdigest().encode())


def read(path: Path) -> tuple[dict[str, Any], zipfile.ZipFile]:
    """The manifest and the archive, once the whole file has proved intact."""
    contents = path.read_bytes()
    body, digest = memoryview(contents)[:-_DIGEST_LENGTH], contents[-_DIGEST_LENGTH:]
    if body[-len(_SEAL) :] != _SEAL:
        raise ValueError(f"{path} is cut short, or is not a tvmops model. Pass a file that tvmops.export wrote.")
    if hashlib.sha256(body).hexdigest().encode() != digest:
        raise ValueError(f"{path} is damaged: its checksum does not match. Copy or export it again.")
    archive = zipfile.ZipFile(io.BytesIO(contents))
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{path} has format {manifest['format']}, and this release reads up to {FORMAT_VERSION}. Upgrade tvmops."
        )
    return manifest, archive
