"""What names some work, for duplicates and seeds: the files that were taken, however they were packed."""

import hashlib
import json
from collections.abc import Mapping


def hashes_of(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}


def joint_hash(hashes: Mapping[str, str]) -> str:
    """A lone file's own SHA-256, which a student can check against the receipt."""
    if len(hashes) == 1:
        return next(iter(hashes.values()))
    return hashlib.sha256(json.dumps(sorted(hashes.items())).encode()).hexdigest()
