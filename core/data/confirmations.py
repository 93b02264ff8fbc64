"""Findings that usually mean a wrong result. Each stops the work until the user confirms that the data are right."""

from ..base.errors import Answer, InputError
from ..base.notes import Note
from ..settings import DataSettings, Doubt

# What the user asserts with each value of the setting `confirm`
CLAIMS: dict[Doubt, str] = {
    "different-people": "they are different people",
    "copies": "they are meant to be the same",
    "empty-maps": "they are meant to be empty",
    "zeros": "the zeros are real values",
    "coverage": "only what is complete is to be used",
    "gaps": "gaps are to be filled with means",
    "first-basis": "the first is the size of the response",
    "timing": "the timing is right",
    "cleaning": "the loss is acceptable",
    "position": "it lies where it should",
    "sides": "the names are right as they are",
    "names": "the table belongs to this atlas",
    "links": "they are not to be analysed",
    "units": "the units are the same",
    "part-of-model": "the rest of the model is enough",
}


def require_confirmation(settings: DataSettings, doubt: Doubt, finding: str, remedy: str, *answers: Answer) -> Note:
    """Raise a question about a finding, or return a note of it if the user has already confirmed `doubt`.

    `finding` and `remedy` are whole sentences. `answers` are offered before the answer that confirms.
    """
    claim = CLAIMS[doubt]
    if doubt not in settings.confirm:
        raise InputError(
            f"{finding} {remedy} If {claim}, say so with ⟦confirm {doubt}⟧.",
            *answers,
            Answer(claim[0].upper() + claim[1:], {"confirm": [doubt]}),
        )
    return Note(doubt, f"{finding} You confirmed that {claim}.", "notice")
