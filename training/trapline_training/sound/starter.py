"""The marine starter: a downloaded backbone under the head that is kept in `starter_parts`.

`python -m trapline_training.sound.starter DATA` fits that head again. DATA holds `watkins` and
`sea_noise`, each with its manifest.
"""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import typer

from trapline.card import Card, pack
from trapline.hydrophone.spectrogram import FrontEnd
from trapline_training.dataset import Dataset, Example
from trapline_training.network import backbones
from trapline_training.network.graft import Graft
from trapline_training.recipe import RecipeOptions
from trapline_training.sound.head import Head
from trapline_training.sound.trunk import trunk_graph

TAUGHT_REGIONS = ("Channel Islands", "Florida Keys")
"""The one split of the sea noise. Sites elsewhere are only ever tested on."""
CANARY_SPECIES = (
    *("Tursiops truncatus", "Globicephala macrorhynchus", "Physeter macrocephalus"),
    *("Mesoplodon densirostris", "Ziphius cavirostris", "Grampus griseus", "Delphinus delphis"),
    *("Stenella frontalis", "Stenella coeruleoalba", "Steno bredanensis", "Balaenoptera edeni"),
)
LICENCE = (
    "Personal or academic use only: its calls are from the Watkins Marine Mammal Sound Database "
    "(Woods Hole Oceanographic Institution and the New Bedford Whaling Museum), whose terms allow "
    "no other use and no reposting. Its noise is from SanctSound (NOAA and U.S. Navy)."
)

_PARTS = Path(__file__).parent / "starter_parts"
_CARD, _HEAD = _PARTS / "card.json", _PARTS / "head.npz"


def build() -> bytes:
    card = Card.model_validate_json(_CARD.read_bytes())
    trunk = trunk_graph(backbones.find(card.backbone), FrontEnd.of(card))
    with np.load(_HEAD) as matrices:
        return pack(Head(**matrices).onto(Graft.onto(trunk)), card)


def is_taught(example: Example) -> bool:
    return not example.other or example.columns["region"] in TAUGHT_REGIONS


def field_data(data: Path) -> tuple[Dataset, list[Example]]:
    """The calls with the noise that may be taught, and the noise that may not."""
    from trapline_training.loading import load_dataset

    whole = load_dataset([data / "watkins"], [data / "sea_noise"])
    unseen = [example for example in whole.examples if not is_taught(example)]
    return replace(whole, examples=tuple(filter(is_taught, whole.examples))), unseen


def retrain(data: Path) -> None:
    """Fits the marine starter's head, and writes it and its card into the source tree."""
    from trapline_training.evaluation import Bench
    from trapline_training.export import finished_card
    from trapline_training.sound.learner import SoundLearner

    dataset, _ = field_data(data)
    bench, learner = Bench(dataset), SoundLearner(dataset, RecipeOptions())
    evaluation = bench.try_recipe("the default recipe", learner, bench.plan("wep3_fold"))
    fitted = learner.fit(np.arange(len(dataset.examples)), bench.groups.numbers)
    card = finished_card("marine-starter", fitted.card, evaluation, LICENCE)
    lacking = ", ".join(name for name in CANARY_SPECIES if name not in dataset.labels)
    notes = (
        f"A starter on {card.backbone}. None of its recordings is from the Canary Islands.",
        f"Canary species that it lacks, and gives to a group or a relative at best: {lacking}.",
        "Beaked whales click above its band, so it cannot hear them.",
    )
    _PARTS.mkdir(exist_ok=True)
    card = card.model_copy(update={"notes": (*notes, *card.notes)})
    _CARD.write_text(card.model_dump_json(indent=1) + "\n")
    np.savez_compressed(_HEAD, **asdict(fitted.head))


if __name__ == "__main__":
    typer.run(retrain)
