"""What stands beside a pasted matrix on its first and last lines. All of it must be understood."""

import re
from typing import NamedTuple

from ratesym.core.errors import RatesymError, shortened
from ratesym.io.latex import arithmetic
from ratesym.io.notations import with_products

_PROMPT = re.compile(r"^\s*(?:>+|#+>?)|data\s*=")
_ASSIGNMENT = re.compile(r"^(.*)(?:<-|:=|=)")
_WRAPPER = re.compile(
    r"\b(?:\w+\.)*(?:as\.?)?(?:array|(?:Immutable|Mutable)?(?:Dense)?[Mm]atrix(?:Form)?|mat|tensor|rbind|cbind"
    r"|t|structure|Transpose|transpose|sym)\s*(?:\(\s*\d+\s*,\s*\d+\s*,|[(\[])"
)
_OPTIONS = re.compile(
    r",\s*(?:dtype\s*=\s*[\w.'\"]+|(?:nrow|ncol|nr|nc|byrow|dim|\.Dim)\s*=\s*(?:c\([^()]*\)|\w+)"
    r"|(?:\d+L?|TRUE|FALSE|T|F)(?=\s*[,)]))|\.reshape\([\d\s,()]*\)|//\s*(?:MatrixForm|N)\b"
)
_TRANSPOSING_CALL = re.compile(r"\b(?:cbind|t|[Tt]ranspose)\s*[(\[]")
_TRANSPOSING_MARK = re.compile(r"\.T\b|(?<![\w=])\.?'|\^\s*\{?(?:T\b|\\top)\}?|//\s*Transpose")


class Operators(NamedTuple):
    """The matrix is multiplied by `factor`. `above` and `below` are the other lines of the text."""

    factor: str | None
    is_transposed: bool
    above: list[str]
    below: list[str]


def operators_around(before: str, after: str, is_latex: bool) -> Operators:
    *above, lead = re.sub(r"[(\[,]\s+$|[(\[]\s*\n\s*(?=[(\[])", lambda x: x[0].strip(), before).split("\n")
    end = _end_of_brackets(after, sum(map(lead.count, "([")) - sum(map(lead.count, ")]")))
    rest, *below = after[end:].split("\n")
    trail = _OPTIONS.sub("", " ".join(after[:end].split()) + rest)
    lead = _PROMPT.sub("", lead)
    transpositions = len(_TRANSPOSING_CALL.findall(lead)) + len(_TRANSPOSING_MARK.findall(trail))
    if assignment := _ASSIGNMENT.match(lead):
        name, count = re.subn(r"'|" + _TRANSPOSING_MARK.pattern, "", assignment[1])
        if re.search(r"^\s*[-\d.]|[*/^]|\\(?:frac|cdot|times)", name):
            raise _not_understood(assignment[0])
        transpositions += count
        lead = lead[assignment.end() :]
    lead = re.sub(r"[(\[\s]+$", "", _WRAPPER.sub("", lead)).strip()
    trail = re.sub(r"^[,\s)\]]+|[;.,$\s]+$", "", _TRANSPOSING_MARK.sub("", trail))
    while trail.count(")") > trail.count("("):  # It closes a call such as matrix(…).
        trail = "".join(trail.rpartition(")")[::2])
    if lead.endswith(":"):
        above.append(lead)
        lead = ""
    if is_latex:
        lead = arithmetic(lead) + "*" if lead else ""
        trail = arithmetic(trail)
    return Operators(_factor(lead, trail), transpositions % 2 == 1, above, below)


def _end_of_brackets(text: str, opened: int) -> int:
    end = 0
    while opened > 0 and end < len(text):
        opened += (text[end] in "([") - (text[end] in ")]")
        end += 1
    return end


def _is_sum(text: str) -> bool:
    while (inner := re.sub(r"\([^()]*\)", "x", text)) != text:
        text = inner
    return bool(re.search(r"(?:[\w.](?<!\de)(?<!\dE))\s*[-+]", text))


def _factor(lead: str, trail: str) -> str | None:
    if not lead and not trail:
        return None
    left = re.sub(r"\*+$", "", lead).strip()
    if _is_sum(left) or not (left != lead or re.fullmatch(r"-?[\d./()]*", lead)):
        raise _not_understood(lead)
    if trail and (_is_sum(trail) or not re.match(r"[*/][^*/]", trail)):
        raise _not_understood(trail)
    return f"({'-1' if left == '-' else with_products(left) or 1}){trail}"


def _not_understood(text: str) -> RatesymError:
    return RatesymError(
        f"'{shortened(text.strip())}' stands beside the matrix, and is not a plain factor. "
        "Write out the matrix as it finally is."
    )
