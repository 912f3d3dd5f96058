"""Where things are, and what the caller's environment says about it."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("BROOD_BUILD") or REPOSITORY / "build").resolve()
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
MPI_DIR = Path(os.environ.get("BROOD_MPI_DIR") or _CACHE / "brood/mpi").resolve()
IN_CI = os.environ.get("CI") == "true"

# The folder that all hosts of the test cluster share.
CLUSTER = Path("/run/cluster")
