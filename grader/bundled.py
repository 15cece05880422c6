"""Where the folders that ship beside the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout has them at its top level.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

LABS = _ROOT / "reference"
LEADERBOARD_LAB = _ROOT / "examples" / "labs" / "spirals"  # For the demo only: its held-out labels are no secret.
MIGRATIONS = _ROOT / "migrations"
DOCKERFILE = _ROOT / "sandbox" / "Dockerfile"
