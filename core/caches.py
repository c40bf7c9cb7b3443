"""Where Thali keeps what it could work out again: on this machine's own disk, or in `THALI_CACHE_DIR`."""

import os
import tempfile
from pathlib import Path


def private_folder(purpose: str) -> Path | None:
    """None if there is no folder that only this user can write: a cache may hold code that will be run."""
    user = os.getuid() if hasattr(os, "getuid") else None  # on Windows the temporary folder is the user's own
    name = f"thali-{purpose}" if user is None else f"thali-{purpose}-{user}"
    root = Path(os.environ.get("THALI_CACHE_DIR") or tempfile.gettempdir()) / name
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = root.lstat()
    except OSError:
        return None
    return root if user is None or (found.st_uid == user and not found.st_mode & 0o022) else None
