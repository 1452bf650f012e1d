"""Sets of sequence numbers, as sorted runs with both ends included."""

from collections.abc import Iterable

from trapline.messages import Ranges


def runs(numbers: Iterable[int]) -> Ranges:
    return merged((number, number) for number in numbers)


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    found: Ranges = []
    for first, last in sorted(ranges):
        if found and first <= found[-1][1] + 1:
            found[-1] = (found[-1][0], max(last, found[-1][1]))
        else:
            found.append((first, last))
    return found


def gaps(ranges: Iterable[tuple[int, int]], last: int, first: int = 1) -> Ranges:
    """The numbers from first to last that no range covers. The ranges may overlap."""
    found = []
    for low, high in sorted(ranges):
        if first < low and first <= last:
            found.append((first, min(low - 1, last)))
        first = max(first, low, high + 1)
    return [*found, (first, last)] if first <= last else found
