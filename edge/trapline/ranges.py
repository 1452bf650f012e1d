"""Sets of sequence numbers, as sorted runs with both ends included."""

from collections.abc import Iterable

from trapline.messages import Ranges


def runs(numbers: Iterable[int]) -> Ranges:
    found: Ranges = []
    for number in sorted(set(numbers)):
        if found and found[-1][1] == number - 1:
            found[-1] = (found[-1][0], number)
        else:
            found.append((number, number))
    return found


def gaps(ranges: Iterable[tuple[int, int]], last: int, first: int = 1) -> Ranges:
    """The numbers from first to last that no range covers. The ranges may overlap."""
    found = []
    for low, high in sorted(ranges):
        if first < low and first <= last:
            found.append((first, min(low - 1, last)))
        first = max(first, low, high + 1)
    return [*found, (first, last)] if first <= last else found
