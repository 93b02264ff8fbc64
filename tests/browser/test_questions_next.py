"""The questions that follow a first result, answered in the browser alone."""

import pytest

pytestmark = pytest.mark.browser
