"""The type of plain data, as `json.dumps` takes it."""

from collections.abc import Mapping, Sequence

type Json = str | float | bool | Sequence[Json] | Mapping[str, Json] | None
