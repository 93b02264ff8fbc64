"""A zip that is sent while its files are still being made, so that the browser shows the download at once."""

import io
import zipfile
from collections.abc import Iterable, Iterator


class _Unsent(io.BytesIO):
    """A buffer of the bytes that are not sent yet. It cannot `tell`, which makes zipfile write in one pass."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        """Empty the buffer, and return what it held."""
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content


def stream_zip(files: Iterable[tuple[str, bytes]], folder: str) -> Iterator[bytes]:
    """Yield a zip in pieces, one for each (name, content) in `files`. They lie in `folder` within it."""
    unsent = _Unsent()
    with zipfile.ZipFile(unsent, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(f"{folder}/{name}", content)
            yield unsent.take()
    yield unsent.take()
