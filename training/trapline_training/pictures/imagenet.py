"""What the backbone's own thousand classes say about animals that the user never showed it."""

import numpy as np

from trapline.taxonomy import NOTHING, UNFAMILIAR

CLASSES = 1000

_SPANS = {
    "other animal": [(0, 397)],
    "other snake": [(52, 68)],
    "other lizard": [(38, 48)],
    "other reptile": [(33, 37), (49, 50)],
    "amphibian": [(25, 32)],
    "bird": [(7, 24), (80, 100), (127, 146)],
    "mammal": [(101, 106), (147, 299), (330, 388)],
    # A cobweb, a wall, a fence, hay, landscapes, plants and fungi.
    NOTHING: [(815, 815), (825, 825), (912, 912), (958, 958), (970, 980), (984, 998)],
}
_WORN_OR_PEOPLE = """
    399 400 411 414 419 433 439 445 451 452 457 459 465 474 501 502 514 515 518 523 529 560 568 570
    578 585 601 608 610 614 615 617 629 630 638 639 643 652 655 658 667 678 689 691 697 735 770 774
    775 785 793 796 806 808 824 834 836 837 838 841 842 869 887 903 906 981 982 983
"""


def labels() -> np.ndarray:
    """For each ImageNet class, the label that stands for it."""
    names = np.full(CLASSES, UNFAMILIAR, object)
    for name, spans in _SPANS.items():
        for first, last in spans:
            names[first : last + 1] = name
    return names


def people() -> np.ndarray:
    """ImageNet has no class for a person, but these are seldom seen without one."""
    return np.isin(np.arange(CLASSES), [int(index) for index in _WORN_OR_PEOPLE.split()])
