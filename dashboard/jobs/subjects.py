"""One BIDS subject's answers, carried over to another."""

import re
from typing import Any

from regionlens.core.base.errors import InputError
from regionlens.core.settings import names_a_file
from regionlens.dashboard.storage.data import StoredData

_SUBJECT = re.compile(r"(?<![^\W_])sub-[^\W_]+")


def for_subject(
    data: StoredData, answers: dict[str, Any], subject: str, in_mni: bool, atlas_in_mni: bool
) -> dict[str, Any]:
    """An accepted alignment belongs to the subject that was read. The others are aligned as they are run."""
    own = answers | {"subject": subject}
    is_other = answers.get("subject", subject) != subject
    if is_other:
        own |= {"alignment": None, "anatomy": None, "align": "alignment" in answers}
    for setting, is_common in (("mask", in_mni), ("atlas", in_mni or atlas_in_mni), ("atlas_labels", True)):
        name = answers.get(setting)
        if name is None or not names_a_file(name):
            continue
        if _SUBJECT.search(name):
            own[setting] = _counterpart(data, setting, name, subject)
        elif is_other and not is_common:
            raise InputError(
                f"{name} is in one subject's own space, so it cannot be used for subject {subject}. Add a file for "
                f"each, named as sub-{subject}_{name.rpartition('/')[2]}, and choose one of them as ⟦{setting}⟧. "
                "If all subjects are in MNI space, say so on the data set's page."
            )
    return own


def _counterpart(data: StoredData, setting: str, name: str, subject: str) -> str:
    own = _SUBJECT.sub(lambda _: f"sub-{subject}", name)
    if not data.path(own).exists():
        raise InputError(f"⟦{setting}⟧ is {name}, but subject {subject} has no {own}. Add it, or choose another.")
    return own
