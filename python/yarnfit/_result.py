"""What the results of a fit, a plan and the lab share: a text, and a folder of files."""

import html
import tempfile
from pathlib import Path
from typing import Any

from . import _native
from ._arrays import PathLike


class Result:
    """It prints as the command does. A pickle has the bytes of its files in place of the library's result."""

    def __init__(self, inner: _native.Fit | _native.Plan | _native.Lab) -> None:
        self._text = inner.text()
        self._source: _native.Fit | _native.Plan | _native.Lab | dict[str, bytes] = inner

    def _files(self) -> dict[str, bytes]:
        if not isinstance(self._source, dict):
            with tempfile.TemporaryDirectory() as folder:
                self._source.save(folder)
                self._source = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        return self._source

    def _framed(self, page: str) -> str:
        """In a frame, so that the page's styles and the notebook's leave each other alone."""
        text = html.escape(self._files()[page].decode())
        return f'<iframe sandbox srcdoc="{text}" style="width: 100%; height: 48em; border: 0"></iframe>'

    def save(self, folder: PathLike) -> None:
        """Writes the files that the command would."""
        if isinstance(self._source, dict):
            _native.save_files(folder, self._source)
        else:
            self._source.save(folder)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_source": self._files()}
