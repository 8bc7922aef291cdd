"""Where the package keeps the command and the drop-in libraries."""

from pathlib import Path

COMMAND = (Path(__file__).parent / "bin" / "lanewise").resolve()
LIBRARY_FOLDER = (Path(__file__).parent / "lib" / "lanewise").resolve()
