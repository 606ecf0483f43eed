"""From a path in a table to the file that it means."""

import functools
import urllib.parse
from collections import defaultdict
from pathlib import Path

from keras_craug.data.examples import canonical
from keras_craug.data.sources import layouts
from keras_craug.errors import InputError, some_of
from keras_craug.media import files


class FileFinder:
    """Finds files as Windows and macOS would, whatever the slashes, letter case and accents.

    Attributes:
        root: The folder that holds the table's files.
    """

    def __init__(self, table: Path) -> None:
        self.table, self.root = table, table.parent
        self._listing = functools.cache(self._list)

    def find_all(self, written: list[str]) -> list[Path]:
        """Returns the files meant. One that is missing stays as written, for the decoder to name.

        Files are searched for only if none lies where it is written. Otherwise a missing file
        could be replaced by a namesake from another class.
        """
        paths = [self._as_written(path) for path in written]
        if any(path.is_file() for path in paths):
            return paths
        if self.root.name.lower() in layouts.TABLE_FOLDERS:
            self.root = self.root.parent
        return [self._searched(x) or path for x, path in zip(written, paths, strict=True)]

    def _as_written(self, written: str) -> Path:
        path = self.root / written.replace("\\", "/")
        return self.root / written if (self.root / written).exists() else self._respelled(path)

    def _respelled(self, path: Path) -> Path:
        if path.exists() or path == path.parent:
            return path
        folder = self._respelled(path.parent)
        matches = self._listing(folder).get(path.name.casefold(), [])
        return matches[0] if len(matches) == 1 else folder / path.name

    @staticmethod
    def _list(folder: Path) -> dict[str, list[Path]]:
        listing = defaultdict(list)
        for path in folder.iterdir() if folder.is_dir() else ():
            listing[canonical(path.name).casefold()].append(path)
        return listing

    def _searched(self, written: str) -> Path | None:
        """Takes an id with no suffix, a path from another machine, or Label Studio's address."""
        route = urllib.parse.unquote(written).replace("\\", "/").replace("?d=", "").casefold()
        *folders, name = route.split("/")
        matches = self._by_name.get(name) or self._by_name.get(layouts.UPLOAD_PREFIX.sub("", name))
        if not matches:
            return None
        # Among namesakes, the written folders tell, and then the table's own name: train.csv.
        clues = {*folders}, layouts.words(self.table.stem)
        scores = [[len(clue & self._words_above(path)) for clue in clues] for path in matches]
        best = [path for path, score in zip(matches, scores, strict=True) if score == max(scores)]
        if len(best) > 1:
            raise InputError(
                f"{written!r} could be {some_of(x.relative_to(self.root) for x in best)}. Write "
                "the folder in the table, or give a folder that holds only one of them."
            )
        return best[0]

    def _words_above(self, path: Path) -> set[str]:
        folder = path.parent.relative_to(self.root)
        return {part.casefold() for part in folder.parts} | layouts.words(str(folder))

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in filter(files.modality_of, files.walk(self.root)):
            for name in (path.name, path.stem):
                index[canonical(name).casefold()].append(path)
        return index
