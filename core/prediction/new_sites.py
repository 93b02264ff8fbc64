"""The new samples' sites and confounds, and the reference people who bring a model to a site that it has not seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array, Bools, Floats, Ints, recode
from ..base.errors import InputError, counted, listed
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.formats.cells import name_key, value_key
from ..data.layouts.design import SAMPLE
from ..data.layouts.row_filters import choose_rows, parse_rule
from ..data.sampling.sites import site_column_of, values_in
from ..fitting.predictor import Cleaned, Predictor
from ..settings import ApplySettings
from .card import ModelCard
from .saved import FinalFit

MIN_REFERENCE = 3  # samples of each site
_FEW_REFERENCE = 10  # with fewer, their own noise shifts every prediction by over a third of a typical error
_ONE_SITE = "the new data"  # the site's name where no column gives one
_HOW_TO_REFER = "Name people of its own whose target is known, such as controls, with ⟦reference⟧."


@dataclass(frozen=True)
class NewSamples:
    """New samples on a model's features, with all that cleaning them takes."""

    dataset: Dataset
    covered: Bools  # (features,) those that the new data have
    covariates: Floats  # (samples, 1 + the model's coded confounds)
    confound_groups: Ints  # (samples,) within which confounds have a slope of their own
    harmonised_sites: Ints  # (samples,) positions among the model's sites, or −1
    aligned_sites: Array  # (samples,) the site whose reference people align each, or None
    is_reference: Bools

    @classmethod
    def of(cls, card: ModelCard, dataset: Dataset, covered: Bools, settings: ApplySettings, target: str) -> Self:
        """Code the confounds and sites. Refuse a site that is new to a model of sites, and has no reference people.

        `target` is the name that the new data's table has for it.
        """
        covariates, unseen = _code_confounds(card, dataset)
        site_column = card.reading.harmonise or next(iter(unseen), None) or site_column_of(dataset)
        sites = _sites_in(dataset, site_column)
        harmonised_sites = pd.Index(card.harmonised_sites, object).get_indexer(list(map(value_key, sites)))

        needs_reference = np.logical_or.reduce([np.zeros(len(sites), bool), *unseen.values()])
        if card.reading.harmonise:
            needs_reference |= harmonised_sites < 0
        elif settings.reference and name_key(site_column or "") not in map(name_key, card.reading.categorical):
            needs_reference[:] = True  # the model knows no site's effect
        is_reference = _choose_reference(dataset, settings, target)
        _require_reference(sites, needs_reference, is_reference, site_column)

        aligned_sites = np.where(needs_reference, sites, np.array(None))
        dataset = dataset.with_notes(_reference_notes(aligned_sites, is_reference, settings))
        groups = recode(np.array(values_in(dataset, card.group) or dataset.targets.groups))
        return cls(dataset, covered, covariates, groups, harmonised_sites, aligned_sites, is_reference)

    def with_notes(self, notes: list[Note]) -> Self:
        return replace(self, dataset=self.dataset.with_notes(notes))

    @cached_property
    def lacking(self) -> Bools:
        """Mark the (samples, features) that have no value."""
        gaps = self.dataset.gaps
        return np.broadcast_to(~self.covered, self.dataset.X.shape) if gaps is None else gaps | ~self.covered

    def site_offsets(self, predictor: Predictor, reference: Cleaned) -> Floats:
        """Compute what each sample's decision values are still off by, as its site's cleaned `reference` samples show.

        Training samples' own decision values are bolder than a new sample's, so the standard is that of held-out ones.
        """
        targets, rows = self.dataset.targets, np.flatnonzero(self.is_reference)
        offsets = np.zeros((len(targets.y), targets.task.n_outputs))
        if predictor.expected is None or not len(rows):
            return offsets
        decisions = predictor.decide(reference, self.dataset.regions).decisions
        errors = decisions - targets.task.design(targets.y[rows]) @ predictor.expected
        for site in set(self.aligned_sites) - {None}:
            offsets[self.aligned_sites == site] = errors[self.aligned_sites[rows] == site].mean(axis=0)
        return offsets

    def clean(self, fit: FinalFit, rows: Ints) -> Cleaned:
        """Clean some samples for this fit's models, and align their sites. What they lack is at the training mean."""
        dataset, needed = self.dataset, np.union1d(rows, np.flatnonzero(self.is_reference))
        X, terms = fit.cleaner.clean(
            self._as_embedded_by(fit, needed),
            self.covariates[needed],
            self.confound_groups[needed],
            self.harmonised_sites[needed],
        )
        sites, is_reference, y = self.aligned_sites[needed], self.is_reference[needed], dataset.targets.y[needed]
        columns = np.flatnonzero(self.covered)
        for site in set(sites) - {None}:
            in_site, reference = np.ix_(sites == site, columns), (sites == site) & is_reference
            norms = fit.norms.of_features(columns)
            X[in_site] = norms.align_site(
                X[in_site],
                X[np.ix_(reference, columns)],
                y[reference],
                dataset.targets.task,
                dataset.regions.take(columns),
            )
        X[self.lacking[needed]] = 0
        positions = np.searchsorted(needed, rows)
        return Cleaned(X, terms) if len(rows) == len(needed) else Cleaned(X[positions], terms[positions])

    def _as_embedded_by(self, fit: FinalFit, rows: Ints) -> Floats:
        """Give some samples' features. A fit that left people out has a tangent embedding of its own."""
        dataset, reference = self.dataset, fit.cleaner.reference
        if reference is None or dataset.targets.covariances is None:
            return dataset.X[rows]
        return dataset.targets.covariances.take(rows).embedded_at(reference)[:, dataset.regions.origins]


def _code_confounds(card: ModelCard, dataset: Dataset) -> tuple[Floats, dict[str, Bools]]:
    """Code the new samples' confounds as the training samples' were, behind a constant.

    Also mark, for each column that has any, the samples whose category was not seen. Those get the training shares.
    """
    new_values = {name_key(name): values for name, values in dataset.targets.confounds.items()}
    zeros = np.zeros(len(dataset.X))
    coded = {name: new_values.get(name_key(name), zeros) for name in card.confound_means}
    unseen = {}
    for column in card.reading.categorical:
        categories = [name for name in coded if name_key(name.partition("=")[0]) == name_key(column)]
        is_unseen = sum((coded[name] for name in categories), zeros) == 0
        if is_unseen.any():
            unseen[column] = is_unseen
            coded |= {name: np.where(is_unseen, card.confound_means[name], coded[name]) for name in categories}
    return np.column_stack([np.ones(len(zeros)), *coded.values()]), unseen


def _sites_in(dataset: Dataset, column: str | None) -> Array:
    """Give each sample's site. Without that column, all are of one site."""
    return np.array(values_in(dataset, column) or [_ONE_SITE] * len(dataset.X), object)


def _choose_reference(dataset: Dataset, settings: ApplySettings, target: str) -> Bools:
    """Mark the samples that meet every rule of `reference`, and whose target is known."""
    targets = dataset.targets
    if not settings.reference:
        return np.zeros(len(targets.y), bool)
    shown = [str(value) for value in dataset.scored_task.shown(targets.y)]
    target_cells = pd.Series(shown, dtype=object).where(targets.is_known, None)
    table = pd.DataFrame({SAMPLE: dataset.sample_names, target: target_cells, **dataset.columns}, dtype=object)
    rules = [parse_rule("reference", text) for text in settings.reference]
    is_chosen, _ = choose_rows(table, rules, settings.missing, "the new data")
    is_reference = is_chosen & targets.is_known
    if not is_reference.any():
        advice = " Leave out ⟦target none⟧." if (settings.target or "").lower() == "none" else ""
        raise InputError(f"None of the ⟦reference⟧ people has a known target, which they need.{advice}")
    if is_reference.all():
        raise InputError("Everyone meets the rules of ⟦reference⟧, so nobody is left to predict. Choose fewer.")
    return np.asarray(is_reference)


def _require_reference(sites: Array, needs_reference: Bools, is_reference: Bools, column: str | None) -> None:
    lacking = [
        site for site in sorted(set(sites[needs_reference])) if is_reference[sites == site].sum() < MIN_REFERENCE
    ]
    if not lacking:
        return
    names = _ONE_SITE if lacking == [_ONE_SITE] else f"{column} {listed(lacking)}"
    if is_reference.any():
        raise InputError(
            f"A site needs {MIN_REFERENCE} ⟦reference⟧ samples or more, and {names} has fewer. Widen the rules, or "
            "leave that site out with ⟦drop⟧."
        )
    if lacking == [_ONE_SITE]:
        raise InputError(f"The new data have no column {column}, so they count as a new site. {_HOW_TO_REFER}")
    raise InputError(f"The model has not seen {names}, so its effect is unknown. {_HOW_TO_REFER}")


def _reference_notes(aligned_sites: Array, is_reference: Bools, settings: ApplySettings) -> list[Note]:
    if not settings.reference:
        return []
    sizes = {site: int(is_reference[aligned_sites == site].sum()) for site in sorted(set(aligned_sites) - {None})}
    if not sizes:
        text = "the model knows every one of these sites, so the ⟦reference⟧ people were only left out."
        return [Note("reference", text, "warning")]
    text = (
        f"{counted(sum(sizes.values()), 'reference sample')} set the shift and scale of {listed(sizes, 50)}, against "
        "training samples with the same target, and were not scored."
    )
    notes = [Note("reference", text, "step")]
    if few := [site for site, size in sizes.items() if size < _FEW_REFERENCE]:
        text = (
            f"{listed(few)} has under {_FEW_REFERENCE} reference samples, whose own noise shifts all its predictions."
        )
        notes.append(Note("reference", text, "warning"))
    return notes
