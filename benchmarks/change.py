"""How many real sequences open a visit on frame change alone, with no pin, search or model.

    python -m benchmarks.change

Each sequence starts without a background, as the first burst of a replay does.
"""

import csv
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from trapline.camera.change import Background
from trapline.camera.frames import Frame
from trapline.camera.pictures import FilePicture
from trapline.camera.settings import CameraSettings

TRAP = Path(__file__).parents[2] / "shared" / "data" / "trap"
TUNED_ON = ("coat_hu2", "nacti_CA-01")
_START = datetime(2000, 1, 1, tzinfo=UTC)


def has_change(paths: list[Path]) -> bool:
    background = None
    for index, path in enumerate(paths):
        frame = Frame(FilePicture(path), _START + timedelta(seconds=index))
        regions = background.compare(frame) if background else None
        if regions:
            return True
        if regions is None:
            background = Background(frame, CameraSettings())
    return False


def main() -> None:
    sequences = defaultdict(list)
    with (TRAP / "manifest.csv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest):
            sequences[row["sequence"]].append(row)
    opened: dict[str, dict[bool, list[bool]]] = defaultdict(lambda: {True: [], False: []})
    for rows in sequences.values():
        labels = {row["label"] for row in rows} - {"unlabelled"}
        if len(rows) > 1 and labels:
            changed = has_change([TRAP / row["path"] for row in rows])
            camera = rows[0]["site"]
            for group in (camera, "Tuned on" if camera in TUNED_ON else "Held out", "All"):
                opened[group][labels != {"empty"}].append(changed)
    print("| Sequences | With an animal | Empty |\n|---|---|---|")
    for group, results in sorted(opened.items()):
        cells = (
            f"{sum(r)} of {len(r)} ({sum(r) / len(r):.0%})" if r else "" for r in results.values()
        )
        print(f"| {group} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
