"""The page that `simulate --report` writes: each visit with its box, its crop and its reason."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template

import cv2
import numpy as np

from trapline.camera.crops import resized
from trapline.camera.pictures import encode, fitted
from trapline.card import Card
from trapline.messages import MEDIA_TYPES
from trapline.sensing import Evidence, Sighting
from trapline.terms import Level, Sense
from trapline.visits import Visit

MAX_ILLUSTRATED = 300
"""Visits of each level. Later ones are listed without pictures, so that the page still opens."""
SCENE_PX = 640
SHOWN_LABELS = 3


class Report:
    def __init__(self, cards: Mapping[Sense, Card]) -> None:
        self._cards = cards
        self._articles: dict[Level, list[str]] = {level: [] for level in reversed(Level)}

    def add(self, sense: Sense, visit: Visit) -> None:
        verdict, best = visit.verdict, visit.best
        articles = self._articles[verdict.level]
        lasted_s = (visit.end - visit.start).total_seconds()
        facts = {
            "Why": verdict.reason,
            "When": f"{visit.start:%F %T %z}, for {lasted_s:.0f} s",
            "Sightings": str(visit.sightings),
        }
        if best:
            facts |= self._facts_of(best, sense)
        listed = "".join(f"<dt>{term}</dt><dd>{_text(fact)}</dd>" for term, fact in facts.items())
        figures = _figures(best, sense) if best and len(articles) < MAX_ILLUSTRATED else ""
        articles.append(
            f'<article><div class="text"><h2><span class="level {verdict.level}">{verdict.level}'
            f"</span> {_text(verdict.label)} <small>{verdict.confidence:.0%}</small></h2>"
            f"<dl>{listed}</dl></div>{figures}</article>"
        )

    def page(self, summary: str, faults: Sequence[str]) -> str:
        models = "; ".join(f"{card.name} ({card.backbone})" for card in self._cards.values())
        template = files("trapline").joinpath("data", "report.html").read_text(encoding="utf-8")
        return Template(template).substitute(
            summary=_text(summary),
            models=_text(models),
            faults="".join(f'<p class="fault">Left out: {_text(fault)}</p>' for fault in faults),
            visits="\n".join(article for group in self._articles.values() for article in group),
        )

    def _facts_of(self, best: Sighting, sense: Sense) -> dict[str, str]:
        labels, chances = self._cards[sense].labels, best.probabilities
        likeliest = np.argsort(-chances)[:SHOWN_LABELS]
        facts = {
            "Best sighting": ", ".join(f"{labels[i].name} {chances[i]:.0%}" for i in likeliest),
            "File": best.source,
        }
        if sense == Sense.CAMERA:
            facts["Found by"] = "change in the frame" if best.moved else "a search of a still frame"
        if best.person:
            facts["Privacy"] = "a person may be in the crop, so the station withholds it"
        return facts


def _figures(best: Sighting, sense: Sense) -> str:
    scenes = best.scene() if sense == Sense.CAMERA else []
    return "".join([*(_scene(scene, best) for scene in scenes), *map(_media, best.evidence())])


def _scene(scene: Evidence, best: Sighting) -> str:
    rgb = cv2.imdecode(np.frombuffer(scene.data, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert rgb is not None and best.box
    small = Evidence("jpg", encode(resized(rgb, *fitted((rgb.shape[1], rgb.shape[0]), SCENE_PX))))
    left, top, right, bottom = best.box
    inset = " ".join(f"{share:.1%}" for share in (top, 1 - right, 1 - bottom, left))
    return (
        f'<figure class="scene"><img alt="The frame" src="{_url(small)}">'
        f'<span class="box" style="inset: {inset}"></span></figure>'
    )


def _media(evidence: Evidence) -> str:
    if MEDIA_TYPES[evidence.extension].startswith("audio"):
        return f'<audio controls src="{_url(evidence)}"></audio>'
    return f'<figure class="crop"><img alt="What the model saw" src="{_url(evidence)}"></figure>'


def _url(evidence: Evidence) -> str:
    return (
        f"data:{MEDIA_TYPES[evidence.extension]};base64,{base64.b64encode(evidence.data).decode()}"
    )


def _text(text: str) -> str:
    """A file's name may hold markup, and bytes that are no UTF-8."""
    return escape(text.encode(errors="replace").decode())
