"""How numbers and signs are typed. Readers that need no sympy share this."""

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/"})


def plain_signs(text: str) -> str:
    """The text with a word processor's minus and times signs replaced by the keyboard's."""
    return text.translate(_TYPOGRAPHY)
