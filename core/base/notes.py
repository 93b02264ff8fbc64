"""Notes that tell the user what was dropped, resampled or assumed on the way to a result."""

from dataclasses import dataclass, replace
from typing import Literal

from .messages import Style, as_flag, phrase

# detail:  for checking, such as which files were paired
# info:    the usual note
# step:    done to the data, so a paper must report it
# notice:  not to be missed, such as that the data are simulated
# warning: the result is right, but may not be the one that was meant
Level = Literal["detail", "info", "step", "notice", "warning"]


@dataclass(frozen=True)
class Note:
    """One remark for the user, with a level that says how prominently it is shown."""

    code: str  # what it is about, for programs; the wording may change
    text: str  # whole sentences, in which settings are marked as `regionlens.core.base.messages` describes
    level: Level = "info"
    examples: str = ""  # names of files or rows, which a methods paragraph leaves out

    def plain(self, style: Style) -> str:
        """Write the text and its examples in a front end's style, without the level."""
        text = self.text
        if self.examples:
            text = f"{text.removesuffix('.')}: {self.examples}."
        return phrase(text, style)

    def sentence(self, style: Style = as_flag) -> str:
        """Write the note in a front end's style, opening with 'Warning:' if it is one."""
        return f"Warning: {self.plain(style)}" if self.level == "warning" else self.plain(style)

    def with_prefix(self, words: str) -> "Note":
        """Return a copy whose text opens with `words`."""
        return replace(self, text=f"{words}{self.text}")

    def __str__(self) -> str:
        return self.sentence()
