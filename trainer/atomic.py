"""Write a file so that neither a kill nor a second run leaves half of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """What the block writes to the path that it is given then becomes `path`."""
    with TemporaryDirectory(dir=path.parent) as aside:
        yield (draft := Path(aside) / path.name)
        draft.replace(path)
