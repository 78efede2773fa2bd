"""Finds the compiled module of an editable installation, which lies apart from the sources.

Every start of Python in that environment imports this, so it imports next to nothing.
"""

import os
import sys  # noqa: F401 (for the line that the backend adds)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class EngineFinder:
    def __init__(self, file: str) -> None:
        self.file = file

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if name != "gpnpu_sim._engine":
            return None
        if not os.path.exists(self.file):
            raise ImportError(f"{self.file} is gone; run 'pip install -e .' again", name=name)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, self.file)
