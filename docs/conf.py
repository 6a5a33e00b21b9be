"""Sphinx's settings. From the repository's root: sphinx-build -W -c docs . site"""

import inspect
import re
from pathlib import Path

from numpydoc.xref import DEFAULT_LINKS

import ratesym

DOCS = Path(__file__).parent

project = "ratesym"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/api/*.rst", "derivations/*.md"]

myst_enable_extensions = ["dollarmath", "html_image"]
myst_heading_anchors = 3

# A name in backticks becomes a link if it is public, and plain code otherwise.
default_role = "py:obj"
autosummary_generate = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# Only ratesym's own types become links. Those to Python's manual would need the internet at build time.
numpydoc_xref_aliases = {name: name for name in DEFAULT_LINKS}
numpydoc_xref_aliases |= {name: f"ratesym.{name}" for name in ratesym.__all__ if name[0].isupper()}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["mathematics.css"]
templates_path = ["templates"]
html_additional_pages = {"index": "index.html"}

# The reference's sections, and the packages whose public names each one lists.
TOPICS = {
    "Models": ["models", "substitution"],
    "Formulas and proofs": ["formulas", "codegen", "derive", "prove"],
    "Alignments and trees as data": ["data", "io"],
    "Distances, trees and simulation": ["phylo"],
    "Chains and sequence models": ["chains"],
    "Score matrices": ["scoring"],
    "Alignment and significance": ["alignment", "significance"],
    "Figures": ["plots"],
    "Errors and notices": ["core"],
}


def api_page(name):
    value = getattr(ratesym, name)
    heading = f"{name}\n{'=' * len(name)}\n\n.. currentmodule:: ratesym\n\n"
    if inspect.isroutine(value):
        return f"{heading}.. autofunction:: {name}\n"
    if issubclass(value, Exception):
        return f"{heading}.. autoexception:: {name}\n   :show-inheritance:\n"
    if issubclass(value, tuple):
        # A named tuple's members are only its fields, which the docstring lists.
        return f"{heading}.. autoclass:: {name}\n"
    options = [":members:", ":inherited-members:", ":special-members: __call__, __getitem__"]
    return f"{heading}.. autoclass:: {name}\n" + "".join(f"   {option}\n" for option in options)


def reference_sections():
    """The functions and classes of each topic. docs/reference.md describes the constants itself."""
    topic_of = {package: topic for topic, packages in TOPICS.items() for package in packages}
    sections = {topic: [] for topic in TOPICS}
    for name in ratesym.__all__:
        value = getattr(ratesym, name)
        if inspect.isroutine(value) or inspect.isclass(value):
            sections[topic_of[value.__module__.split(".")[1]]].append(name)
    return sections


def write_api_pages(app):
    folder = DOCS / "api"
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.rst"):
        stale.unlink()
    for names in reference_sections().values():
        for name in names:
            (folder / f"{api_file(name)}.rst").write_text(api_page(name), encoding="utf-8")


def api_file(name):
    """Model and model need files that differ by more than case."""
    return f"{name}-class" if name[0].isupper() else name


def contents(pages):
    return "\n```{toctree}\n:hidden:\n\n" + "\n".join(pages) + "\n```\n"


def add_navigation(app, page, source):
    """Directives are added here, so that the pages stay plain Markdown on GitHub."""
    if page in ("README", "derivations/README"):
        first_cells = re.findall(r"^\| (\[.*?) \|", source[0], re.MULTILINE)
        links = re.findall(r"\[([^]]+)\]\(([^)]+)\.md\)", " ".join(first_cells))
        source[0] += contents(f"{title} <{target}>" for title, target in links)
    elif page == "docs/reference":
        for topic, names in reference_sections().items():
            summary = "\n   ".join([".. autosummary::", ":nosignatures:", ""])
            summary += "".join(f"\n   ~ratesym.{name}" for name in names)
            source[0] += f"\n## {topic}\n\n```{{eval-rst}}\n{summary}\n```\n"
            source[0] += contents(f"api/{api_file(name)}" for name in names)


def setup(app):
    app.connect("builder-inited", write_api_pages)
    app.connect("source-read", add_navigation)
