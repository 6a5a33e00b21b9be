"""The data that PAM and BLOSUM matrices are counted from: one alignment, or several."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ratesym.data.alignment import Alignment
from ratesym.data.inputs import AlignmentLike


def as_list(sources: AlignmentLike | Iterable[AlignmentLike]) -> list[Any]:
    """Biopython's alignments can be iterated over too, and are told from lists by their annotations."""
    is_one = isinstance(sources, str | os.PathLike | Alignment | Mapping) or hasattr(sources, "annotations")
    return [sources] if is_one or not isinstance(sources, Iterable) else list(sources)
