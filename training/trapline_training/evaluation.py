"""Everything that is known of how well a recipe or a model file does on a data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from trapline.errors import InputError
from trapline.model import Model
from trapline.watchlist import DEFAULT_LIST, WatchList
from trapline_training.answers import Answer, ask_model, cross_validate
from trapline_training.dataset import Dataset
from trapline_training.folds import Plan, choose_plan, random_plan
from trapline_training.groups import Groups, find_groups
from trapline_training.metrics import Rate, Scores, rate_of, score, sorted_by
from trapline_training.recipe import Learner

BLANK = "(blank)"


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    groups: Groups
    subject: str
    """The recipe or the model file."""
    method: str
    answers: Sequence[Answer]
    notes: tuple[str, ...]
    random_folds: Rate | None = None
    """The accuracy on the same examples when sites may fall on both sides."""
    unquantized: Sequence[Answer] = ()
    """The same recipe's answers in float32."""

    @cached_property
    def scores(self) -> Scores:
        return score(self.answers, self.groups.numbers)

    @cached_property
    def float_scores(self) -> Scores | None:
        return score(self.unquantized, self.groups.numbers) if self.unquantized else None

    @property
    def own(self) -> list[Answer]:
        return [answer for answer in self.answers if not answer.other]

    def by_column(self, column: str) -> dict[str, Rate]:
        examples = self.dataset.examples
        heaps = sorted_by(self.own, lambda a: examples[a.index].columns.get(column) or BLANK)
        return {value: rate_of(heap, self.groups.numbers) for value, heap in heaps.items()}

    def summary(self, by: Sequence[str] = ()) -> dict[str, Any]:
        """Plain values, for `--json` and for the model card."""
        scores = asdict(self.scores)
        accuracy, strict = scores.pop("accuracy"), scores.pop("strict_accuracy")
        return {
            "accuracy": accuracy["value"],
            "interval": [accuracy["low"], accuracy["high"]],
            "examples": accuracy["examples"],
            "strict_accuracy": strict["value"],
            "random_folds_accuracy": self.random_folds and self.random_folds.value,
            "float_accuracy": self.float_scores and self.float_scores.accuracy.value,
            "subject": self.subject,
            "method": self.method,
            **scores,
            "by": {c: {value: asdict(r) for value, r in self.by_column(c).items()} for c in by},
            "notes": list(self.notes),
        }


class Bench:
    """A data set with its groups and its watch list, on which recipes and models are tried."""

    def __init__(self, dataset: Dataset, watch_list: str | None = None, seed: int = 0) -> None:
        self.dataset, self.seed = dataset, seed
        self.groups = find_groups(dataset)
        self._watch_list = WatchList.load(watch_list or DEFAULT_LIST[dataset.sense])

    def plan(self, folds: str | None) -> Plan:
        if len(self.dataset.labels) < 2:
            raise InputError(
                f"the data has one class, {self.dataset.labels[0]}: a model needs a second, "
                "or examples of other things with --other"
            )
        return choose_plan(self.dataset, self.groups, folds, self.seed)

    def answers(self, learner: Learner, plan: Plan) -> list[Answer]:
        return cross_validate(self.dataset, learner, plan, self.groups.numbers, self._watch_list)

    def try_recipe(
        self, subject: str, learner: Learner, plan: Plan, in_float: Learner | None = None
    ) -> Evaluation:
        answers = self.answers(learner, plan)
        flattered = None
        if plan.filtered:
            scored = {answer.index for answer in answers if not answer.other}
            shuffled = self.answers(learner, random_plan(self.dataset, len(plan.splits), self.seed))
            flattered = rate_of([a for a in shuffled if a.index in scored], self.groups.numbers)
        unquantized = self.answers(in_float, plan) if in_float else ()
        evaluation = self.evaluation(subject, plan, answers)
        return replace(evaluation, random_folds=flattered, unquantized=unquantized)

    def try_model(self, model: Model, folds: str | None) -> Evaluation:
        """With `folds`, only the examples that those folds test."""
        indices, method = list(range(len(self.dataset.examples))), "every file"
        if folds:
            plan = choose_plan(self.dataset, self.groups, folds, self.seed)
            indices = sorted(int(index) for split in plan.splits for index in split.test)
            method = f"the test files of {plan.name}"
        answers, notes = ask_model(self.dataset, model, indices, self._watch_list)
        notes.append("The score holds only if the model has met none of these files or sites.")
        return Evaluation(self.dataset, self.groups, model.id, method, answers, tuple(notes))

    def evaluation(self, subject: str, plan: Plan, answers: Sequence[Answer]) -> Evaluation:
        scored = {answer.index for answer in answers}
        tested = (int(index) for split in plan.splits for index in split.test)
        notes = plan.notes
        if left := Counter(self.dataset.examples[i].label for i in tested if i not in scored):
            listed = ", ".join(f"{label} ({count})" for label, count in sorted(left.items()))
            notes += (f"Not scored, since no other fold has their class: {listed}.",)
        return Evaluation(self.dataset, self.groups, subject, plan.name, answers, notes)
