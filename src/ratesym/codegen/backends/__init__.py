"""The languages that code can be exported to. Each is a module of this package, and needs no other entry.

A language's module has `write(export)`, which returns the text; `RESERVED`, the words that cannot name an
argument in any language; and, if some beginnings of names are taken too, `RESERVED_PREFIXES`. It may also
have `CALLED`, further words that cannot name a variable in this language alone; `LIBRARY`, those that cannot
name the function; and `HAS_PLAIN`.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from ratesym.core.errors import RatesymError, listed, shortened

# Found without importing any, so that the command line can list them before it loads sympy.
LANGUAGES = sorted(module.name for module in pkgutil.iter_modules(__path__))


def backends() -> dict[str, ModuleType]:
    return {language: import_module(f"{__name__}.{language}") for language in LANGUAGES}


def backend(language: str) -> ModuleType:
    """The module for a language, by its name or one of its `OTHER_NAMES`."""
    for name, module in backends().items():
        if str(language).lower() in (name, *getattr(module, "OTHER_NAMES", ())):
            return module
    raise RatesymError(f"There is no language {shortened(language)}. Choose one of {listed(LANGUAGES)}.")
