import re
from contextlib import contextmanager

import pytest

from regionlens.core.base.errors import InputError
from regionlens.core.base.messages import as_flag, phrase


@contextmanager
def refused(pattern):
    """Expect an `InputError` whose message, as the command line shows it, matches."""
    with pytest.raises(InputError) as caught:
        yield caught
    message = phrase(caught.value.text, as_flag)
    assert re.search(pattern, message), f"{pattern!r} is not in: {message}"
