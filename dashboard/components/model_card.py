"""A trained model's card, as pages and reports show it."""

from dash import html

from regionlens.core.prediction.card import ModelCard
from regionlens.core.reporting.model_card import card_facts

from .basics import Node, card, flatten


def model_card(model: ModelCard, title: str = "The model's card") -> Node:
    entries = [
        [html.Dt(heading), html.Dd([html.P(sentence) for sentence in sentences])]
        for heading, sentences in card_facts(model).items()
    ]
    return card(title, html.Dl(flatten(entries), className="model-card"))
