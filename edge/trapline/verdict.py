"""Turns a model's probabilities into a decision, by the watch list."""

from dataclasses import dataclass

import numpy as np

from trapline.card import Card, Thresholds
from trapline.errors import ConfigError
from trapline.taxonomy import NOTHING, UNFAMILIAR, UNRANKED, Lineage, Taxon, key
from trapline.terms import Level, Status
from trapline.watchlist import Rule, WatchList

NAMING_PROBABILITY = 0.5
"""Where no rule fires, a verdict names the narrowest taxon that is more likely than not."""


@dataclass(frozen=True)
class Verdict:
    label: str
    confidence: float
    level: Level
    reason: str
    lineage: Lineage
    status: Status | None = None
    """None for whatever the watch list does not cover."""

    @property
    def taxon(self) -> Taxon:
        return self.lineage[-1]

    @property
    def scientific_name(self) -> str | None:
        return None if self.taxon.rank == UNRANKED else self.taxon.name

    @property
    def is_nothing(self) -> bool:
        return self.lineage[0].name == NOTHING

    def agrees_with(self, other: "Verdict") -> bool:
        """Whether both could name one animal, as a snake and a kingsnake can."""
        return self.taxon in other.lineage or other.taxon in self.lineage


@dataclass(frozen=True)
class _Group:
    """A rule, and the labels whose probability counts towards it."""

    rule: Rule
    lineage: Lineage
    members: np.ndarray
    thresholds: Thresholds

    def needed(self, level: Level, *, pooled: bool) -> float:
        if level != self.rule.level:
            return self.thresholds.review
        alert = self.thresholds.pooled if pooled else self.thresholds.alert
        return self.rule.threshold or (alert if level == Level.ALERT else NAMING_PROBABILITY)


class Judge:
    def __init__(self, card: Card, watch_list: WatchList) -> None:
        self.card = card
        self._lineages = [label.lineage for label in card.labels]
        self._label_of = {label.lineage: label.name for label in reversed(card.labels)}
        rules = {name: rule for rule in watch_list.watch for name in rule.keys}
        self._under: dict[Lineage, np.ndarray] = {}
        self._at: dict[Lineage, list[int]] = {}
        for index, lineage in enumerate(self._lineages):
            self._at.setdefault(lineage, []).append(index)
            for depth in range(1, len(lineage) + 1):
                self._under.setdefault(lineage[:depth], np.zeros(len(card.labels)))[index] = 1
        self._children: dict[Lineage, list[Lineage]] = {}
        for lineage in self._under:
            self._children.setdefault(lineage[:-1], []).append(lineage)
        self._rules = {
            lineage: rules[key(lineage[-1].name)]
            for lineage in self._under
            if key(lineage[-1].name) in rules
        }
        self._groups = [self._group(lineage) for lineage in sorted(self._rules, key=len)[::-1]]
        self.unnamed = [rule.taxon for rule in watch_list.watch if rule not in self._rules.values()]
        """Watched taxa that the model cannot name."""
        alerting = [g.members for g in self._groups if g.rule.level == Level.ALERT]
        self._alerting = np.reshape(alerting, (-1, len(card.labels))).T
        self.alarming = np.asarray(self._alerting.any(axis=1))
        """Which labels count towards a rule that alerts."""

    def require_alerts(self) -> None:
        """Refuses a pairing of model and watch list that would stay silent for ever."""
        if not self.alarming.any():
            labels = ", ".join(label.name for label in self.card.labels)
            raise ConfigError(
                f"nothing could ever alert: no label of the model ({labels}) falls under "
                "a taxon that the watch list has at level alert"
            )

    def concern(self, probabilities: np.ndarray) -> float:
        return float(self.concerns(probabilities))

    def concerns(self, rows: np.ndarray) -> np.ndarray:
        """For each row of probabilities, the highest that any alerting rule reaches."""
        return np.asarray((rows @ self._alerting).max(axis=-1, initial=0.0))

    def decide(self, probabilities: np.ndarray, *, pooled: bool = False) -> Verdict:
        """`pooled` says that the probabilities are a mean over several sightings."""
        passes = ((Level.ALERT,) * 2, (Level.ALERT, Level.REVIEW), (Level.REVIEW,) * 2)
        for rule_level, level in passes:
            firing = [
                (mass, needed, group)
                for group in self._groups
                if group.rule.level == rule_level
                and (mass := float(probabilities @ group.members))
                >= (needed := group.needed(level, pooled=pooled))
            ]
            if firing:
                # The narrowest rule that is more likely than not, else the likeliest.
                mass, needed, group = max(firing, key=lambda f: min(f[0], NAMING_PROBABILITY))
                outcome = "reaches" if level == rule_level else "is too low to alert, but past"
                reason = f"{group.lineage[-1].name} at {mass:.2f} {outcome} {needed:.2f}"
                return self._name(probabilities * group.members, group.lineage, level, reason)
        root = max(self._children[()], key=lambda root: float(probabilities @ self._under[root]))
        reasons = {NOTHING: "no animal", UNFAMILIAR: "unlike anything that the model was taught"}
        reason = reasons.get(root[0].name, "no rule of the watch list calls for attention")
        return self._name(probabilities, root, Level.LOG, reason)

    def _name(
        self, probabilities: np.ndarray, lineage: Lineage, level: Level, reason: str
    ) -> Verdict:
        needed = NAMING_PROBABILITY
        if level != Level.LOG:
            needed = self.card.thresholds.naming_share * float(probabilities.sum())
        while likely := [
            child
            for child in self._children.get(lineage, ())
            if probabilities @ self._under[child] > needed
        ]:
            lineage = likely[0]
        confidence = min(1.0, float(probabilities @ self._under[lineage]))
        rule = self._governing(lineage)
        # A label such as "other snake" is right only when it is not standing in for its relatives.
        own = sum(probabilities[index] for index in self._at.get(lineage, ()))
        label = self._label_of[lineage] if own > confidence / 2 else lineage[-1].name
        return Verdict(label, confidence, level, reason, lineage, rule.status if rule else None)

    def _governing(self, lineage: Lineage) -> Rule | None:
        prefixes = (lineage[:depth] for depth in range(len(lineage), 0, -1))
        return next((self._rules[prefix] for prefix in prefixes if prefix in self._rules), None)

    def _group(self, lineage: Lineage) -> _Group:
        """A narrower rule of a lower level is an exception, and its labels do not count."""
        rule = self._rules[lineage]
        counts = [
            (self._governing(member) or rule).level.urgency >= rule.level.urgency
            for member in self._lineages
        ]
        return _Group(
            rule, lineage, self._under[lineage] * counts, self.card.thresholds.of(lineage)
        )
