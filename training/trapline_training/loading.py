"""From folders, manifests and Raven tables to a data set. Whatever is left out is said."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from trapline import files
from trapline.errors import InputError
from trapline.hydrophone import raven
from trapline.taxonomy import NOTHING, UNRANKED, Taxonomy, key
from trapline.terms import Sense
from trapline_training.dataset import Dataset, Example
from trapline_training.likeness import faults
from trapline_training.manifest import LABEL_COLUMNS, MANIFEST_NAME, read_manifest

logger = logging.getLogger(__name__)

MAX_EXAMPLES = 200_000
MAX_CLASSES = 1_000

_NO_LABEL = frozenset({"", "unlabelled", "unlabeled", "na", "n/a", "#n/a"})
_SPLIT_FOLDERS = frozenset({"train", "test", "val", "valid", "validation"})
_NAMED_AT_MOST = 5


def load_dataset(
    sources: Sequence[Path], others: Sequence[Path] = (), taxonomy: Path | None = None
) -> Dataset:
    names = Taxonomy.from_files(*filter(None, [taxonomy]))
    examples = [example for source in sources for example in _read(source, names, other=False)]
    sense = _main_sense(examples, sources)
    examples += [example for source in others for example in _read(source, names, other=True)]
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"{len(examples):,} examples are too many: the limit is {MAX_EXAMPLES:,}")
    examples = _keep(examples, [key(e.label) not in _NO_LABEL for e in examples], "have no label")
    examples = _keep(
        examples,
        [files.sense_of(e.path) == sense and not files.is_video(e.path) for e in examples],
        "are not still pictures" if sense == Sense.CAMERA else "are not recordings",
    )
    examples = _once_each(_one_spelling(examples, names))
    if (count := len({example.label for example in examples})) > MAX_CLASSES:
        raise InputError(f"{count:,} classes are too many: the limit is {MAX_CLASSES:,}")
    examples = _readable(examples, sense)
    if all(example.other for example in examples):
        raise InputError(f"no labelled, readable file in {', '.join(map(str, sources))}")
    return Dataset(_name(sources[0]), sense, tuple(examples), names)


def _name(source: Path) -> str:
    source = source.resolve()
    if source.name.casefold() == MANIFEST_NAME:
        return source.parent.name
    return source.name if source.is_dir() else source.stem


def _read(source: Path, names: Taxonomy, *, other: bool) -> list[Example]:
    if source.is_dir():
        examples = _read_folder(source, names, other=other)
    elif not source.exists():
        raise InputError(f"{source} does not exist")
    elif files.sense_of(source):
        raise InputError(f"{source} is one file: give class folders, a manifest or a Raven table")
    else:
        examples = _read_raven(source) if raven.is_table(source) else read_manifest(source)
    if not examples:
        raise InputError(f"no pictures or recordings in {source}")
    return [replace(example, other=other) for example in examples]


def _read_raven(
    table: Path, label: str | None = None, near: raven.Lookup | None = None
) -> list[Example]:
    return [
        Example(selection.path, selection.label, span_s=(selection.begin_s, selection.end_s))
        for selection in raven.read_selections(table, default_label=label, near=near)
    ]


def _read_folder(folder: Path, names: Taxonomy, *, other: bool) -> list[Example]:
    found = _class_folders(folder, names, other=other)
    beside = (path for path in folder.iterdir() if path.name.casefold() == MANIFEST_NAME)
    if manifest := next(beside, None):
        return _with_manifest(found, read_manifest(manifest, needs_labels=False), manifest)
    if not any(files.sense_of(example.path) == Sense.HYDROPHONE for example in found):
        return found
    tables = sorted(
        path for path in folder.rglob("*") if not files.is_litter(path) and raven.is_table(path)
    )
    return _with_tables(found, tables, folder) if tables else found


def _class_folders(folder: Path, names: Taxonomy, *, other: bool) -> list[Example]:
    """A file's class is the folder just under this one, or under its `train` or `test`."""
    paths = {path: path.relative_to(folder).parts[:-1] for path in files.find([folder])}
    tops = {key(parts[0]) for parts in paths.values() if parts}
    own_name = folder.resolve().name
    if other:
        is_taxon = names.lineage(own_name)[-1].rank != UNRANKED
        loose = own_name if is_taxon and not tops else NOTHING
    else:
        loose = "" if tops else own_name
    depth = int(bool(tops) and tops <= _SPLIT_FOLDERS)
    return [
        Example(
            path,
            parts[depth] if len(parts) > depth else loose,
            columns={"split": parts[0]} if depth and parts else {},
        )
        for path, parts in paths.items()
    ]


def _with_manifest(found: list[Example], listed: list[Example], manifest: Path) -> list[Example]:
    """The manifest decides. A file that it lacks joins, if the folders are the classes."""
    in_folders = {example.path.resolve(): example for example in found}
    twins = [in_folders.get(example.path.resolve()) for example in listed]
    if not any(column in example.columns for example in listed for column in LABEL_COLUMNS):
        listed = [
            replace(e, label=t.label if t else "") for e, t in zip(listed, twins, strict=True)
        ]
    labels_in: dict[str, set[str]] = {}
    for example, twin in zip(listed, twins, strict=True):
        if twin:
            labels_in.setdefault(twin.label, set()).add(key(example.label))
    classes = {name for name, labels in labels_in.items() if key(name) in labels}
    if 2 * len(classes) >= len(labels_in):
        classes |= {example.label for example in found} - set(labels_in)
    matched = set(twins)
    unlisted = [example for example in in_folders.values() if example not in matched]
    joining = _keep(unlisted, [e.label in classes for e in unlisted], f"are not in {manifest}")
    if joining:
        logger.warning(
            "%d files are not in %s, and take their folder's name as their label: %s",
            len(joining),
            manifest,
            _some(joining),
        )
    return listed + joining


def _with_tables(found: list[Example], tables: list[Path], folder: Path) -> list[Example]:
    """Selections replace their recording. One without a table stays, if it is in a class folder."""
    class_of = {e.path.parent: e.label for e in found if e.path.parent != folder}
    near = cache(raven.recordings_in)
    selected = [e for table in tables for e in _read_raven(table, class_of.get(table.parent), near)]
    annotated = {example.path.resolve() for example in selected}
    no_classes = {key(e.label) for e in found if e.path.resolve() in annotated}
    no_classes -= {key(example.label) for example in selected}
    rest = [example for example in found if example.path.resolve() not in annotated]
    whole = [key(example.label) not in no_classes for example in rest]
    return selected + _keep(rest, whole, "have no labelled selection in a Raven table")


def _main_sense(examples: Sequence[Example], sources: Sequence[Path]) -> Sense:
    senses = Counter(filter(None, (files.sense_of(example.path) for example in examples)))
    if not senses:
        raise InputError(f"no pictures or recordings in {', '.join(map(str, sources))}")
    return senses.most_common(1)[0][0]


def _one_spelling(examples: Sequence[Example], names: Taxonomy) -> list[Example]:
    """A species that goes by two names takes its scientific one."""
    spellings: dict[str, list[str]] = {}
    for label in sorted({example.label for example in examples}):
        taxon = names.lineage(label)[-1]
        spellings.setdefault(key(taxon.name if taxon.rank == "species" else label), []).append(
            label
        )
    chosen: dict[str, str] = {}
    for name, labels in spellings.items():
        one = labels[0] if len(set(map(key, labels))) == 1 else name
        chosen |= dict.fromkeys(labels, names.spelling(one))
    own = {chosen[example.label] for example in examples if not example.other}
    return [replace(e, label=chosen[e.label], other=chosen[e.label] not in own) for e in examples]


def _once_each(examples: Sequence[Example]) -> list[Example]:
    listings: dict[object, list[Example]] = {}
    for example in examples:
        listings.setdefault((example.path.resolve(), example.span_s), []).append(example)
    agreed = [len({example.label for example in same}) == 1 for same in listings.values()]
    return _keep([same[0] for same in listings.values()], agreed, "are listed under two labels")


def _readable(examples: Sequence[Example], sense: Sense) -> list[Example]:
    present = _keep(examples, [example.path.exists() for example in examples], "do not exist")
    found = faults(present, sense)
    for fault in dict.fromkeys(filter(None, found)):
        logger.warning("Left out: %s", fault)
    return [example for example, fault in zip(present, found, strict=True) if not fault]


def _keep(examples: Sequence[Example], wanted: Sequence[bool], why_not: str) -> list[Example]:
    if left := [example for example, keep in zip(examples, wanted, strict=True) if not keep]:
        logger.warning("Left out %d that %s: %s", len(left), why_not, _some(left))
    return [example for example, keep in zip(examples, wanted, strict=True) if keep]


def _some(examples: Sequence[Example]) -> str:
    named = ", ".join(str(example.path) for example in examples[:_NAMED_AT_MOST])
    more = len(examples) - _NAMED_AT_MOST
    return f"{named} and {more} more" if more > 0 else named
