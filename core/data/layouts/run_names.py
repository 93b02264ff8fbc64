"""What the names of runs and timing files say: which belong together, and which condition a file times."""

import re
from pathlib import Path
from typing import NamedTuple

from ...base.errors import InputError

Tag = tuple[str, str]  # a number or a BIDS label with the word before it, as ("run", "2"); the word may be empty

# The words that say which run a file is of, each with its usual spelling
_RUN_WORDS = {
    **dict.fromkeys(("run", "r"), "run"),
    **dict.fromkeys(("sub", "subj", "subject"), "sub"),
    **dict.fromkeys(("ses", "sess", "session"), "ses"),
    "scan": "scan",
}
_FILLER = {"events", "bold", "func", "ev", "evs", "onsets", "onset", "timing", "timings"}  # these name no condition
_NUMBER = re.compile(r"([^\W\d_]*)[_\-. ]?(\d+)")
_ENTITY = re.compile(r"(?<![^\W_])(sub|ses|task|acq|dir)-0*([^\W_]+)")


class RunName(NamedTuple):
    """The name of an image or a timing file."""

    text: str
    distinctive_tags: set[Tag]  # those that tell it from the other files of its kind


class Agreement(NamedTuple):
    """How much two names have in common. The greater tuple is the better match."""

    n_tags: int  # with the same word and number
    n_numbers: int  # among the distinctive tags, whatever their words
    n_words: int


CONTRADICTION = Agreement(-1, 0, 0)  # as between run-1 and run-2


def parse_run_names(names: dict[Path, str]) -> dict[Path, RunName]:
    """Find the tags that tell each file from the others: only those of runs and the like, where it has any."""
    tags_by_path = {path: _tags(name) for path, name in names.items()}
    shared = set.intersection(*tags_by_path.values())
    parsed = {}
    for path, tags in tags_by_path.items():
        unshared = tags - shared
        run_tags = {(word, number) for word, number in unshared if word in _RUN_WORDS}
        parsed[path] = RunName(names[path], run_tags or unshared)
    return parsed


def name_agreement(timing: RunName, image: RunName) -> Agreement:
    """Score how well a timing file's name agrees with an image's."""
    timing_tags, image_tags = _tags(timing.text), _tags(image.text)
    shared_tags = {(word, number) for word, number in timing_tags & image_tags if word}
    words_in_both = _tag_words(timing_tags) & _tag_words(image_tags)
    if words_in_both - _tag_words(shared_tags):
        return CONTRADICTION
    shared_numbers = _tag_numbers(timing.distinctive_tags) & _tag_numbers(image.distinctive_tags)
    shared_words = _words(timing.text) & _words(image.text)
    return Agreement(len(shared_tags), len(shared_numbers), len(shared_words))


def condition_names(timing_names: list[str], image: RunName) -> list[str]:
    """Name the condition of each of one run's three-column files, by what is left without the name of the run."""
    remainders = [_strip_run(name, image) for name in timing_names]
    pieces_by_file = [{piece.casefold() for piece in re.split(r"[_\-. /]+", rest)} for rest in remainders]
    in_every_file = set.intersection(*pieces_by_file)
    also_in_image = {piece for piece in in_every_file if not piece.isdecimal() and _words(piece) <= _words(image.text)}
    conditions = []
    for name, rest in zip(timing_names, remainders, strict=True):
        condition = _condition_in_path(rest, _FILLER | also_in_image) or _condition_in_path(rest, _FILLER)
        if not condition:
            raise InputError(f"The timing file {name} does not name its condition. Name it like run-1_faces.txt.")
        conditions.append(condition)
    return conditions


def _condition_in_path(path: str, ignored: set[str]) -> str:
    """Join the words of the file's name that are not `ignored`, or else those of the nearest folder that has any."""
    for name in reversed(path.split("/")):
        pieces = [piece for piece in re.findall(r"[^_\-. ]+", name) if piece.casefold() not in ignored]
        if pieces:
            return "_".join(pieces)
    return ""


def _strip_run(name: str, image: RunName) -> str:
    """Take out run-1 and the like. A bare number goes only if nothing else names the run: cond_1 is a condition."""
    image_tags = _tags(image.text)
    bare_run_numbers = _tag_numbers(image.distinctive_tags)
    for word, number in _tags(name):
        if word in _RUN_WORDS or (word and (word, number) in image.distinctive_tags):
            bare_run_numbers.discard(number)

    def strip_number(match: re.Match[str]) -> str:
        word, number = _tag(match)
        if match[1].casefold().endswith("run"):  # facerun1 keeps its face
            return f"{match[1][: -len('run')]}_"
        if word in _RUN_WORDS or (word and (word, number) in image_tags):
            return "_"
        if number in bare_run_numbers:
            bare_run_numbers.remove(number)
            return f"{match[1]}_"
        return match[0]

    without_entities = _ENTITY.sub(lambda match: "" if match.groups() in image_tags else match[0], name)
    return _NUMBER.sub(strip_number, without_entities)


def _tag(match: re.Match[str]) -> Tag:
    """Turn a match of `_NUMBER` into a tag, with the word in its usual spelling and no leading zeros."""
    word = match[1].casefold()
    usual_word = "run" if word.endswith("run") else _RUN_WORDS.get(word, word)
    return usual_word, str(int(match[2]))


def _tags(name: str) -> set[Tag]:
    """Find a name's numbers and BIDS labels, each with the word before it."""
    return {*map(_tag, _NUMBER.finditer(name)), *_ENTITY.findall(name.casefold())}


def _tag_words(tags: set[Tag]) -> set[str]:
    return {word for word, _ in tags if word}


def _tag_numbers(tags: set[Tag]) -> set[str]:
    return {number for _, number in tags}


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.casefold()))
