"""A methods paragraph and its references, written from the settings that a result was made with."""

from collections.abc import Iterator

from ..base.errors import counted, joined
from ..data.spaces import desikan
from ..results.analysis_summary import AnalysisSummary, ClassifierSummary, MethodSummary
from ..results.summary import PLAIN_TEST
from ..settings import NAMED_ATLASES, names_a_file
from . import evidence_text, plain_test_text
from .wording import features_sentence, sample_kind

REFERENCES = {
    "aal": "Tzourio-Mazoyer N, et al. (2002). Automated anatomical labeling of activations in SPM using a macroscopic "
    "anatomical parcellation of the MNI MRI single-subject brain. NeuroImage 15:273–289.",
    "aal3": "Rolls ET, et al. (2020). Automated anatomical labelling atlas 3. NeuroImage 206:116189.",
    "desikan": "Desikan RS, et al. (2006). An automated labeling system for subdividing the human cerebral cortex on "
    "MRI scans into gyral based regions of interest. NeuroImage 31:968–980.",
    "schaefer": "Schaefer A, et al. (2018). Local-global parcellation of the human cerebral cortex from intrinsic "
    "functional connectivity MRI. Cerebral Cortex 28:3095–3114.",
    "mkl": "Rakotomamonjy A, Bach FR, Canu S, Grandvalet Y (2008). SimpleMKL. Journal of Machine Learning Research "
    "9:2491–2521.",
    "cg": "Powell MJD (1977). Restart procedures for the conjugate gradient method. Mathematical Programming "
    "12:241–254.",
    "pattern": "Haufe S, et al. (2014). On the interpretation of weight vectors of linear models in multivariate "
    "neuroimaging. NeuroImage 87:96–110.",
    "max": "Nichols TE, Holmes AP (2002). Nonparametric permutation tests for functional neuroimaging: a primer with "
    "examples. Human Brain Mapping 15:1–25.",
    "step-down": "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing: Examples and Methods for p-Value "
    "Adjustment. Wiley.",
    "studentised": "Chung E, Romano JP (2013). Exact and asymptotically robust permutation tests. Annals of Statistics "
    "41:484–507.",
    "flips": "Winkler AM, Ridgway GR, Webster MA, Smith SM, Nichols TE (2014). Permutation inference for the general "
    "linear model. NeuroImage 92:381–397.",
    "regions": "Schrouff J, Monteiro JM, Portugal L, Rosa MJ, Phillips C, Mourão-Miranda J (2018). Embedding "
    "anatomical or functional knowledge in whole-brain multiple kernel learning models. "
    "Neuroinformatics 16:117–143.",
    "trials": "Mumford JA, Turner BO, Ashby FG, Poldrack RA (2012). Deconvolving BOLD activation in event-related "
    "designs for multivoxel pattern classification analyses. NeuroImage 59:2636–2643.",
    "searchlight": "Kriegeskorte N, Goebel R, Bandettini P (2006). Information-based functional brain mapping. PNAS "
    "103:3863–3868.",
    "dipy": "Garyfallidis E, et al. (2014). Dipy, a library for the analysis of diffusion MRI data. Frontiers in "
    "Neuroinformatics 8:8.",
    "sklearn": "Pedregosa F, et al. (2011). Scikit-learn: machine learning in Python. Journal of Machine Learning "
    "Research 12:2825–2830.",
    "nilearn": "Abraham A, et al. (2014). Machine learning for neuroimaging with scikit-learn. Frontiers in "
    "Neuroinformatics 8:14.",
}


_ON = {"volume": "on a grid of ", "surface": "on "}
_ATLASES = {
    "aal": "AAL",
    "desikan": "Desikan-Killiany",
    "aal3": "AAL3",
    "harvard": "Harvard-Oxford cortical",
    "schaefer": "Schaefer",
}
_STATISTICS = {
    "accuracy": "plain accuracy",
    "studentised_accuracy": "studentised accuracy",
    "margin": "the studentised margin of the decision values",
    "studentised_r": "studentised r",
    "ranks": "the studentised rank correlation",
    "ranks_within_folds": "the studentised rank correlation within folds",
}


def methods_text(summary: AnalysisSummary) -> tuple[str, list[str]]:
    """Paragraphs parted by empty lines, and the references that their numbers in brackets stand for."""
    writer = _Writer(summary)
    test = plain_test_text if summary.test_version == PLAIN_TEST else evidence_text
    paragraphs = [
        [*writer.data(), *writer.atlas()],
        [*writer.models(), *writer.readouts()],
        [*writer.scoring()],
        [
            *test.region_test_text(summary, writer.cite),
            *writer.searchlight(),
            *test.sphere_test_text(summary, writer.cite),
        ],
    ]
    text = "\n\n".join(" ".join(sentences) for sentences in paragraphs if sentences)
    return text, [REFERENCES[key] for key in writer.cited]


class _Writer:
    """Each method yields the sentences on one topic."""

    def __init__(self, summary: AnalysisSummary) -> None:
        self.summary, self.settings = summary, summary.settings
        self.applied = summary.applied_to is not None
        self.cited: list[str] = []

    def cite(self, key: str | None) -> str:
        if key not in REFERENCES:
            return ""
        if key not in self.cited:
            self.cited.append(key)
        return f" [{self.cited.index(key) + 1}]"

    def data(self) -> Iterator[str]:
        summary, settings = self.summary, self.settings
        sizes = ", ".join(
            f"{name}: {size}" for name, size in zip(summary.scored_classes, summary.class_sizes, strict=True)
        )
        source = summary.group.lower()
        source = {"run": "run", "chunks": "run", "session": "session", "subject": "subject"}.get(source, "group")
        samples = f"{summary.n_samples} {sample_kind(summary)}{f' ({sizes})' if sizes else ''}"
        samples += f" from {counted(summary.n_groups, source)}"
        doing = "analysed"
        if summary.is_transfer:
            tested_on = "tested on another data set of" if self.applied else "tested on"
            doing = f"trained on {summary.n_training} {sample_kind(summary)}, and {tested_on}"
        yield (
            f"We {doing} {samples} with Regionlens "
            f"{summary.versions['regionlens']}, "
            f"which builds on scikit-learn{self.cite('sklearn')} and nilearn{self.cite('nilearn')}."
        )
        yield from summary.preprocessing
        if settings.samples == "trials":
            yield f"Trials were estimated as Mumford and colleagues describe{self.cite('trials')}."
        within = f" within {summary.mask}" if summary.mask else ""
        in_mni = ", in MNI space" * (summary.mni and summary.space == "volume")
        yield (
            f"We used the {summary.n_voxels:,} {summary.features}{within} that had a value in every sample and were "
            f"not constant. The data were {_ON.get(summary.space, '')}{summary.grid}{in_mni}."
        )
        if "table" in summary.spaces:
            yield (
                "Each column of a table was z-scored on the training samples, and for any MKL its kernel was divided "
                "by its mean training diagonal."
            )
        if summary.modalities:
            yield (
                "Each kind of image, and all tables together, were scaled to the same total variance on the training "
                "samples. Each region of each modality had its own kernel and test, and each modality was also fitted "
                "alone, in the same folds."
            )
        if settings.confounds:
            yield f"We regressed {joined(settings.confounds)} out of the data, using training samples only."
        if summary.confounds_checked:
            yield (
                "Confounds had separate slopes within and between groups, and whatever dependence on them inner folds "
                "still showed was taken off the decision values."
            )

    def atlas(self) -> Iterator[str]:
        name, settings = self.summary.atlas, self.settings
        if not name:
            return
        if self.summary.spaces == {"table"}:
            drawn = f" Those of the Desikan-Killiany atlas{self.cite('desikan')} are drawn on its MNI volume."
            yield "Each column is one region in one measure." + (drawn if desikan.NAME in name else "")
            return
        atlas = f"the atlas “{name}”"
        if name in NAMED_ATLASES and not names_a_file(settings.atlas):
            family = name.partition("-")[0]
            atlas = f"the {_ATLASES[family]} atlas{self.cite(family.replace('harvard', 'desikan'))}"
            if settings.align or settings.alignment:
                tool = self.cite("dipy") if "dipy" in self.summary.versions else ""
                atlas += f", carried into the data's space by affine registration of the MNI template{tool}"
        regions = counted(self.summary.n_regions, self.summary.row_name)
        yield f"{self.summary.features.capitalize()} were assigned to {regions} of {atlas}."

    def models(self) -> Iterator[str]:
        summary = self.summary
        classes, aim = summary.classes, f"predict {summary.target}"
        if classes:
            named = f"{classes[0]}, the positive class, against {classes[1]}" if len(classes) == 2 else joined(classes)
            aim += f" ({named})"
        models = [
            f"{method.description}{self.cite(method.citation)}{_details(method)}" for method in summary.methods.values()
        ]
        yield f"To {aim} we used {'; '.join(models)}."
        yield from filter(None, [features_sentence(summary)])
        if summary.test_classes:
            pairs = [f"{tested} for {name}" for tested, name in zip(summary.test_classes, classes, strict=True)]
            whose = "the second data set's samples" if self.applied else "the held-out groups' samples"
            yield f"For cross-decoding, models fitted on these classes were scored on {whose}, with {joined(pairs)}."
        if any(method.moved_thresholds for method in summary.methods.values()):
            yield (
                "Where training classes were unequal, thresholds were put midway between the classes' mean decision "
                "values on inner folds."
            )

    def scoring(self) -> Iterator[str]:
        summary = self.summary
        score = "balanced accuracy over the pooled held-out predictions"
        if not summary.task.categorical:
            score = "the correlation r of the target with held-out predictions, less their training mean"
        how = "in the second data set" if self.applied else f"in {summary.validation}"
        yield f"Performance is {score}, {how}."
        yield from evidence_text.interval_text(summary)
        if any(
            isinstance(own, ClassifierSummary) and own.forced_choice is not None for own in summary.methods.values()
        ):
            yield (
                "Forced choice is the share of a held-out group's pairs of samples, one of each class, that the "
                "decision values put in the right order, averaged over groups. Its interval is Wilson's too, with k "
                "from the variance of the groups' shares, or from their variance under chance if that gives more."
            )
        for column in next(iter(summary.methods.values())).within:
            yield f"The same predictions were scored within each {column}, and averaged with their numbers as weights."
        if self.settings.own_scores:
            yield "Each region's own score is that of the first model on its voxels alone, in the same folds."
        if count := max(method.n_permutations for method in summary.methods.values()):
            drawn = ", drawn so as to keep their tie to the confounds" if self.settings.confounds else ""
            yield (
                f"Its p-value came from {count:,} repeats of the whole cross-validation with permuted "
                f"targets{drawn}{self._compared()}."
            )

    def readouts(self) -> Iterator[str]:
        summary = self.summary
        if not summary.region_test:
            return
        yield (
            "Region rankings and tests describe the training data alone."
            if summary.is_transfer
            else "Maps and any kernel weights were averaged over folds."
        )
        yield (
            "A region's share of a map is its mean absolute value there, as a percentage of the sum over "
            f"regions{self.cite('regions')}."
        )
        defined = {own.definition: own.citation for own in summary.readouts.values() if own.definition}
        for definition, citation in defined.items():
            yield f"{definition.removesuffix('.')}{self.cite(citation)}."

    def searchlight(self) -> Iterator[str]:
        if not (own := self.summary.searchlight):
            return
        summary = self.summary
        centres = f"around each {summary.feature} (median {own.median_size} {summary.features})"
        joined_up = ", of those that the mesh joins to the centre within it" if summary.space == "surface" else ""
        yield f"A searchlight{self.cite('searchlight')} used a sphere of {own.radius:g} mm radius {centres}{joined_up}."
        if summary.task.categorical:
            yield "Each sphere's accuracy is that of Gaussian naive Bayes, averaged over the same folds."
        elif summary.test_version != PLAIN_TEST:
            yield "Each sphere's r is that of a Gaussian naive Bayes regression, in the same folds."

    def _compared(self) -> str:
        """The clause that names the refit permutations' statistics, unless they compared plain accuracy alone."""
        method = next(iter(self.summary.methods.values()))
        names = method.statistics
        if names == ["accuracy"]:
            return ""
        if names == ["accuracy", "studentised_accuracy"]:
            return ", and is the larger of those for plain and studentised accuracy"
        which = {1: "that", 2: "the larger of those"}.get(len(names), "the largest of those")
        return f", and is {which} for {joined(_STATISTICS[name] for name in names)}"


def _details(method: MethodSummary) -> str:
    details = list(method.details)
    if method.largest_duality_gap is not None:
        details.append(f"largest relative duality gap {method.largest_duality_gap:.0e}")
    if method.anova:
        details.append(f"voxels selected by ANOVA on the training samples at p < {method.anova:g}")
    return f" ({', '.join(details)})" if details else ""
