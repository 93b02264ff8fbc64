"""The features that are timed. Add each new one here."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Feature:
    """A command, with the keywords that stand for its options."""

    title: str
    study: str | None  # whose data it reads
    options: dict[str, object] = field(default_factory=dict)
    command: str = "run"
    results: tuple[str, ...] = ()  # the studies whose plain analyses it starts from
    peer: str | None = None  # as `peers.py` names it
    is_new: bool = False  # 0.2.0 lacks it, or would have to download something


_AS_PAIN: dict[str, object] = {"test_classes": ["rejection", "friend"]}
FEATURES = {
    "plain": Feature("Pain", "pain"),
    "svm": Feature("Pain, `svm` alone", "pain", {"methods": ["svm"]}, peer="Decoder"),
    "permutations": Feature("Pain, 200 permutations", "pain", {"permutations": 200}),
    "own-scores": Feature("Pain, own scores", "pain", {"own_scores": True}),
    "lesions": Feature("Pain, lesions", "pain", {"lesions": True}, is_new=True),
    "searchlight": Feature("Pain, searchlight of 6 mm", "pain", {"searchlight": 6}),
    "tune": Feature("Pain, tuned", "pain", {"tune": True}),
    "anova": Feature("Pain, ANOVA", "pain", {"anova": 0.05}),
    "elastic-net": Feature("Pain, elastic net", "pain", {"methods": ["mkl_enet"]}),
    "networks": Feature("Pain, both networks", "pain", {"methods": ["backprop2", "backprop3"]}),
    "schaefer": Feature("Pain, Schaefer's 400", "pain", {"atlas": "schaefer-400"}, is_new=True),
    "bench": Feature("Pain, `bench`", "pain", command="bench"),
    "figures": Feature("Pain, `figures`", None, command="figures", results=("pain",)),
    "report": Feature("Pain, `report`", None, command="report", results=("pain",)),
    "export": Feature("Pain, `export`", None, command="export", results=("pain",), is_new=True),
    "apply": Feature("Pain, `apply` to rejection", "rejection", _AS_PAIN, "apply", ("pain",)),
    "compare": Feature("Pain, `compare` with rejection", None, _AS_PAIN, "compare", ("pain", "rejection"), is_new=True),
    "scans": Feature("Haxby, eight classes of scans", "haxby"),
    "betas": Feature("Haxby, betas", "betas"),
    "group": Feature("Fingers, a group", "fingers"),
    "autism": Feature("ABIDE, autism", "abide"),
    "confounds": Feature(
        "ABIDE, autism, by site with confounds", "abide", {"group": "SITE_ID", "confounds": ["AGE_AT_SCAN", "SEX"]}
    ),
    "harmonise": Feature("ABIDE, autism, harmonised", "abide", {"harmonise": "SITE_ID"}, is_new=True),
    "age": Feature("ABIDE, age", "abide", {"target": "AGE_AT_SCAN", "task": "regression"}, peer="RidgeCV"),
    "sites": Feature("ABIDE, 20 sites, `svm`", "abide", {"target": "SITE_ID", "methods": ["svm"]}, peer="LinearSVC"),
    "connectomes": Feature("ABIDE, connectomes", "rest", is_new=True),
    "simulate": Feature("`simulate`", None, command="simulate"),
}
