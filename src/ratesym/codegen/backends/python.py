"""Export to Python, with NumPy."""

import keyword

from ratesym.codegen.export import IMPRECISE_WARNING, Export
from ratesym.codegen.pasting.broadcasting import NumPy
from ratesym.codegen.translation import as_text, indented

HAS_PLAIN = True
RESERVED = " ".join(keyword.kwlist) + " out status np warnings index values ValueError"
CALLED = "range int tuple"
LIBRARY = ""
# Long arrays are taken in blocks of about this many entries, so that what is kept on the way stays small.
_ENTRIES_IN_A_BLOCK = 2**17


def _in_blocks(export: Export, warns: bool) -> list[str]:
    block = max(_ENTRIES_IN_A_BLOCK // max(export.width, 16), 1)
    call = export.call([f"*values[:, index : index + {block}]"], f"out[:, index : index + {block}]")
    return [
        f"values = np.array(np.broadcast_arrays(0.0, {', '.join(export.arguments)}), np.float64)[1:]",
        f"out = np.empty(({export.width}, np.prod(values.shape[1:], dtype=int)))",
        f"shape = values.shape[1:] + {export.shape}",
        "values = values.reshape(values.shape[0], out.shape[1])",
        f"for index in range(0, out.shape[1], {block}):",
        f"    {'status = ' if warns else ''}{call}",
        *(["    if np.any(status < 0):"] if warns else []),
        *([f'        warnings.warn("{IMPRECISE_WARNING}", stacklevel=3)'] if warns else []),
        "return np.ascontiguousarray(out.T).reshape(shape)[()]",
    ]


def _at_once(export: Export, has_loop: bool) -> tuple[list[str], str]:
    """What comes before and after the formula."""
    arguments = ", ".join(export.arguments)
    lines = []
    if len(export.arguments) == 1:
        lines = [f"{arguments} = np.asarray({arguments}, np.float64)"]
    elif arguments:
        lines = [
            f"values = np.broadcast_arrays({arguments})",
            f"[{arguments}] = np.array(values, np.float64)",
        ]
    if has_loop:
        lines.append(f"out = np.empty(({export.width}, *np.shape({(*export.arguments, '0.0')[0]})))")
    if not export.shape:
        return lines, "return out[0]"
    return lines, f"return np.moveaxis(out, 0, -1).reshape(out.shape[1:] + {export.shape})"


def write(export: Export) -> str:
    listing = export.listing("whole_batches")
    functions = [*listing.helpers, listing.main] if listing.has_status else listing.helpers
    python = NumPy(functions, f"{export.name}_", export.columns)
    if listing.has_status:
        body = indented(_in_blocks(export, listing.warns))
    else:
        before, after = _at_once(export, listing.loops)
        body = [*indented(before), *python.body(listing.main), f"    {after}"]
    text = as_text(body)
    # Values that are checked afterwards, or are in a case that is not chosen, may overflow or be undefined.
    is_quiet = not export.is_plain or listing.has_cases or listing.helpers
    quiet = '@np.errstate(all="ignore")\n' if is_quiet else ""
    comment = export.comment("#", "Arguments broadcast as in NumPy.", *listing.notes, method=listing.method)
    return f"""{comment}
{"import warnings\n\n" if listing.warns else ""}import numpy as np


{python.translated()}{quiet}def {export.name}({", ".join(export.arguments)}):
{text}
"""
