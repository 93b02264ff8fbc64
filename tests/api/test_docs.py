"""Every example in the public docstrings and in the docs is run."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import regionlens as rl

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PUBLIC = {name: getattr(rl, name) for name in rl.__all__ if name != "__version__"}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_examples(name):
    runner = doctest.DocTestRunner()
    found = doctest.DocTestFinder().find(PUBLIC[name], globs={})
    assert any(test.examples for test in found)
    assert not sum(runner.run(test).failed for test in found)


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_documented(name):
    public = PUBLIC[name]
    methods = [own for key, own in vars(public).items() if inspect.isfunction(own) and not key.startswith("_")]
    for function in [public] if inspect.isfunction(public) else methods:
        for parameter in inspect.signature(function).parameters:
            assert parameter == "self" or re.search(
                rf"^\s*[\w*, ]*\b{parameter}\b[\w*, ]*( :|$)", function.__doc__, re.M
            )
    assert f"rl.{name}" in (ROOT / "docs" / "python.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_docs_examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    names = {}
    exec("\n".join(blocks), names)
    assert names["result"].scores["above_chance"].all()
