"""The questions that follow a first result, answered in the browser alone."""

import pytest
from playwright.sync_api import expect

import regionlens as rl
from tests.browser.actions import choose, follow, press, sees

pytestmark = pytest.mark.browser
