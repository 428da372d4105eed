"""The private folder that holds a site's database, files, queue and secret key."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

SECRET_KEY_FILE = "secret-key"


def location() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    chosen = os.environ.get("BREASTINSIGHT_DATA_DIR") or shared / "breastinsight"
    return Path(chosen).expanduser().resolve()


def new_secret() -> str:
    return secrets.token_urlsafe(48)


def prepare(folder: Path) -> None:
    """Create what is missing. From here on this process writes files for its owner only."""
    os.umask(0o077)
    for name in ("files", "queue/messages", "queue/control", "tmp"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    if not (folder / SECRET_KEY_FILE).exists():
        # Linking is atomic, so processes that start together agree on one whole key.
        with NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(new_secret())
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, folder / SECRET_KEY_FILE)


def secret_key(folder: Path) -> str:
    """Empty until the folder is prepared; Django refuses to sign anything with that."""
    path = folder / SECRET_KEY_FILE
    return path.read_text().strip() if path.exists() else ""
