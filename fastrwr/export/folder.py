"""Writing generated files into a folder that may also hold the user's own."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from fastrwr import storage
from fastrwr.errors import FileAccessError, InvalidValueError

# Lists what earlier exports wrote, so that an edited or foreign file can be told from one of those.
MANIFEST = "fastrwr-export.json"


def _digest(content: bytes) -> str:
    # Version control may have changed the line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_manifest(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each file's digest and each model's precision."""
    if not path.exists():
        return {}, {}
    with storage.damage_reported(str(path)):
        manifest = json.loads(path.read_bytes())
        return dict(manifest["files"]), dict(manifest["models"])


def write(
    folder: Path, name: str, precision: str, needed: dict[str, str], starters: dict[str, str], overwrite: bool
) -> list[Path]:
    """Write the files of the model `name`, and return their paths. Nothing is written before all is checked.

    A `needed` file that is the user's stops the export, unless `overwrite`. Such a starter is left alone.
    """
    with storage.access_reported("export to", folder):
        digests, models = _read_manifest(folder / MANIFEST)
        models = {other: held for other, held in models.items() if (folder / f"{other}.h").exists()}
        for other, held in models.items():
            if other != name and held != precision:
                raise InvalidValueError(
                    f"{folder} holds {other!r} in {held}, and its models share one library: "
                    f"export {name!r} in {held} too, or to another folder"
                )
            if other != name and other.lower() == name.lower():
                raise InvalidValueError(f"{folder} holds {other!r}, whose macros {name!r} would define again")
        files = {file: text.encode() for file, text in (needed | starters).items()}
        theirs = [
            file
            for file, content in files.items()
            if (folder / file).exists()
            and _digest((folder / file).read_bytes()) not in (digests.get(file), _digest(content))
        ]
        if not overwrite and (blocking := [file for file in theirs if file in needed]):
            raise FileAccessError(
                f"{folder} has your own or edited {', '.join(blocking)}: nothing was written. "
                "Choose another folder or name, or pass overwrite=True"
            )
        files = {file: content for file, content in files.items() if file in needed or file not in theirs}
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            # An unchanged file keeps its date, and so is not compiled again.
            if not (folder / file).exists() or (folder / file).read_bytes() != content:
                storage.write_atomically(folder / file, content)
            digests[file] = _digest(content)
        manifest = {"models": models | {name: precision}, "files": digests}
        storage.write_atomically(folder / MANIFEST, f"{json.dumps(manifest, indent=1)}\n".encode())
    return [folder / file for file in files]
