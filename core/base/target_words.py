"""How sentences name what is predicted. `classes` is empty where the target is a number."""


def question_of(classes: list[str], target: str) -> str:
    """Name what is predicted: 'heat vs warmth', '8 classes' or 'age'."""
    if not classes:
        return target
    if len(classes) > 3:
        return f"{len(classes)} classes"
    return _prefix(classes, target) + " vs ".join(classes)


def aim(classes: list[str], target: str, singular: bool = False) -> str:
    """Say what models do: 'tell heat from warmth', 'tell 8 classes apart' or 'predict age'; or what one model does."""
    ending = "s" if singular else ""
    if not classes:
        return f"predict{ending} {target}"
    if len(classes) == 2:
        return f"tell{ending} {_prefix(classes, target)}{classes[0]} from {classes[1]}"
    return f"tell{ending} {len(classes)} classes apart"


def direction(classes: list[str], target: str, effect: float) -> str:
    """Put the sign of a mean effect into words: 'higher for heat' or 'falls with age'."""
    if classes:
        higher = classes[1] if effect < 0 else classes[0]
        return f"higher for {_prefix(classes, target)}{higher}"
    return f"falls with {target}" if effect < 0 else f"rises with {target}"


def effect_symbol(classes: list[str]) -> str:
    """Name the measure of effect size: Cohen's d between classes, or else a correlation."""
    return "d" if classes else "r"


def _prefix(classes: list[str], target: str) -> str:
    """Name the column before classes that are mere numbers, as in 'DX_GROUP 1 vs 2'."""
    return f"{target} " if target and all(name.isdecimal() for name in classes) else ""
