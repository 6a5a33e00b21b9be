"""Everything public is documented in NumPy's style, has real types, and has examples that run."""

import doctest
import importlib
import inspect
import pkgutil
import re
from functools import cached_property

import pytest
from oracles import ROOT

import ratesym as rs

PUBLIC = {name: getattr(rs, name) for name in rs.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isroutine(value)}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
MODULES = [module.name for module in pkgutil.walk_packages(rs.__path__, "ratesym.")]
MODULES.remove("ratesym.__main__")


def members(cls):
    """What ratesym defines on a class or its bases, by name."""
    own = [base for base in reversed(cls.__mro__) if base.__module__.startswith("ratesym.")]
    return {
        name: member
        for base in own
        for name, member in vars(base).items()
        if not name.startswith("_") or name in ("__call__", "__getitem__")
    }


METHODS = {
    f"{owner}.{name}": getattr(cls, name)
    for owner, cls in CLASSES.items()
    for name in members(cls)
    if inspect.isfunction(getattr(cls, name)) or inspect.ismethod(getattr(cls, name))
}
PROPERTIES = {
    f"{owner}.{name}": member.fget if isinstance(member, property) else member.func
    for owner, cls in CLASSES.items()
    for name, member in members(cls).items()
    if isinstance(member, property | cached_property)
}


def sections(value):
    """The text under each heading of a docstring, with the summary under ''."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def described(value, *headings):
    """The names that have an entry, with a description below it, under any of these headings."""
    text = "\n".join(sections(value).get(heading, "") for heading in headings)
    entries = re.findall(r"^(\S[^:\n]*)(?::.*)?\n +\S", text, re.MULTILINE)
    return {name.strip("\\* ") for entry in entries for name in entry.split(",")}


def parameters(function):
    return set(inspect.signature(function).parameters) - {"self"}


def vague(annotations):
    return {name: hint for name, hint in annotations.items() if re.search(r"\b(Any|object)\b", written(hint))}


def written(hint):
    """NumPy's own aliases, such as ArrayLike, expand to text that has Any inside."""
    text = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    return re.sub(r"(tuple\[(typing\.)?Any, \.\.\.\]|dtype\[(typing\.)?Any\])", "", text)


@pytest.mark.parametrize("name", FUNCTIONS | METHODS)
def test_function_or_method_is_documented(name):
    function = (FUNCTIONS | METHODS)[name]
    found = sections(function)
    assert found[""].strip(), "no summary"
    assert described(function, "Parameters", "Other Parameters") == parameters(function), "parameters"
    if inspect.signature(function).return_annotation not in (None, "None"):
        assert "Returns" in found or "Yields" in found, "no Returns section"
    if name in FUNCTIONS:
        assert ">>>" in found.get("Examples", ""), "no example"


@pytest.mark.parametrize("name", CLASSES)
def test_class_is_documented(name):
    cls = CLASSES[name]
    # Dataclasses and named tuples make up a docstring from their signature.
    assert cls.__doc__ and not cls.__doc__.startswith(f"{name}("), "no summary"
    fields = {field for field in inspect.get_annotations(cls) if not field.startswith("_")}
    assert fields - described(cls, "Attributes", "Parameters") == set(), "attributes"
    if "Parameters" in sections(cls):
        assert described(cls, "Parameters") == parameters(cls.__init__), "parameters"
    elif not issubclass(cls, Exception):
        assert "Attributes" in sections(cls), "neither Parameters nor Attributes"


@pytest.mark.parametrize("name", PROPERTIES)
def test_property_is_documented(name):
    owner, attribute = name.split(".")
    assert PROPERTIES[name].__doc__ or attribute in described(CLASSES[owner], "Attributes"), "no summary"


@pytest.mark.parametrize("name", FUNCTIONS | METHODS | PROPERTIES | CLASSES)
def test_signature_has_real_types(name):
    value = (FUNCTIONS | METHODS | PROPERTIES | CLASSES)[name]
    annotations = inspect.get_annotations(value)
    if name in CLASSES and inspect.isfunction(value.__init__):
        annotations |= inspect.get_annotations(value.__init__)
    assert vague({key: hint for key, hint in annotations.items() if not key.startswith("_")}) == {}


@pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
@pytest.mark.parametrize("package", sorted({name.split(".")[1] for name in MODULES}))
def test_examples_in_docstrings(package, monkeypatch):
    monkeypatch.chdir(ROOT)
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    modules = [importlib.import_module(name) for name in MODULES if name.split(".")[1] == package]
    assert sum(doctest.testmod(module, optionflags=options).failed for module in modules) == 0
