"""Every file gets its own inputs, and always the same ones."""

import hashlib
import hmac

# Small enough to survive JavaScript's numbers.
_SEED_BYTES = 6


def file_seed(secret: bytes, lab_id: str, file_hash: str) -> int:
    """The lab's version is left out, so that a regrade changes only what the new version changed."""
    return int.from_bytes(hmac.digest(secret, f"{lab_id}:{file_hash}".encode(), "sha256")[:_SEED_BYTES])


def local_seed(lab_id: str, content: bytes) -> int:
    """For grading with no server, where there is no secret."""
    return file_seed(b"", lab_id, hashlib.sha256(content).hexdigest())


def derived_seed(seed: int, purpose: str) -> int:
    """A seed that tells nothing of `seed`, or of the one for another purpose."""
    return int.from_bytes(hmac.digest(str(seed).encode(), purpose.encode(), "sha256")[:16])
