"""The dashboard's addresses."""

from collections.abc import Iterable
from urllib.parse import quote, urlencode

REPORT, FIGURES, EVERYTHING = "report.html", "figures.zip", "result.zip"  # downloads that are made when asked for
EXPORT, ALL_FIGURES = "exported-model.zip", "all-figures.zip"


def run_url(run: str, tab: str | None = None) -> str:
    """Link to a run's page. Once it has a result, that opens on `tab` if it has one of that name."""
    return f"/runs/{quote(run)}" + (f"?{urlencode({'tab': tab})}" if tab else "")


def data_url(dataset: str, failed_run: str | None = None) -> str:
    """Link to a data set's page, which shows the advice of `failed_run` if one is given."""
    return f"/data/{quote(dataset)}" + (f"?{urlencode({'run': failed_run})}" if failed_run else "")


def simulate_url(like: str) -> str:
    """Link to the Simulate page, with its forms filled in from the run `like`."""
    return f"/simulate?{urlencode({'like': like})}"


def analysis_url(dataset: str, like: str | None = None) -> str:
    """Link to the New analysis page. `like` is a run whose choices the form starts from."""
    query = {"data": dataset}
    if like:
        query["like"] = like
    return f"/new?{urlencode(query)}"


def apply_url(model: str | None = None, dataset: str | None = None, like: str | None = None) -> str:
    """Link to the page that applies a run's model or a stored one. `like` is a run to start the form from."""
    query = {name: value for name, value in (("model", model), ("data", dataset), ("like", like)) if value}
    return f"/apply?{urlencode(query)}"


def compare_url(rankings: Iterable[str]) -> str:
    """Link to the Compare page. Each ranking is 'RUN/READOUT', or 'RUN' for the main ranking of each of its methods."""
    return f"/compare?{urlencode([('r', ranking) for ranking in rankings])}"


def shared_regions_url(first: str, second: str) -> str:
    return f"/shared-regions/{quote(first)}/{quote(second)}"


def download_url(run: str, file: str) -> str:
    return f"/download/{quote(run)}/{quote(file)}"


def volume_url(job_key: str, name: str, index: int, version: str) -> str:
    """Link to one map of a job's image. `version` is there so that browsers do not show a stale copy."""
    return f"/volume?{urlencode({'job': job_key, 'name': name, 'index': index, 'version': version})}"
