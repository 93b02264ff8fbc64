"""Whether a result's page shows regions or networks: the switch, and the result that its callbacks see."""

from typing import Any

from dash import State, dcc, html

from regionlens.core.reporting.names import as_named
from regionlens.core.results.network_files import by_network
from regionlens.core.results.result import Result

from ..components.address import Query
from ..components.basics import Node, aria_label, aria_pressed, data_attributes
from ..storage.job import Job
from ..storage.workspace import Workspace

NETWORKS = "networks"  # the value of the address's parameter `level`
SHOWN = State("shown-result", "data")
Shown = dict[str, Any]


def shown_result(job: Job) -> Result[Any]:
    """Open a run's result with the names that the user gave on its page, or else in its settings."""
    return as_named(job.result(), job.record().names)


def at_level(result: Result[Any], query: Query) -> Result[Any]:
    """View the result by network, if the address asks for that and it has any."""
    return by_network(result) if NETWORKS in query.get("level", ()) and result.has("networks") else result


def shown_store(job: Job, query: Query) -> dcc.Store:
    return dcc.Store(id="shown-result", data={"run": job.id, "query": {"level": query.get("level", [])}})


def open_shown(workspace: Workspace, shown: Shown) -> Result[Any]:
    """Open the result as its page shows it. `shown` is the value of `SHOWN`."""
    return at_level(shown_result(workspace.run(shown["run"])), shown["query"])


def level_switch(result: Result[Any]) -> Node:
    """Make the switch, which assets/tabs.js follows. None if there are no networks."""
    if not result.has("networks"):
        return None
    is_by_network = result.summary.level == "network"
    buttons = [
        html.Button("Regions", **data_attributes(level=""), **aria_pressed(not is_by_network)),
        html.Button("Networks", **data_attributes(level=NETWORKS), **aria_pressed(is_by_network)),
    ]
    return html.Div(buttons, className="level", role="group", **aria_label("Regions or networks"))
