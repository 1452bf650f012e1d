"""Keeps what people have typed or named from acting on a terminal or a spreadsheet."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: object) -> str:
    """One line, with control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def no_formula(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
