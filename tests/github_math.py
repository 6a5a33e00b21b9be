"""GitHub parses a page as Markdown first, and only then looks for mathematics in the text that is left."""

import re

from markdown_it import MarkdownIt

MATHEMATICS = re.compile(r"(?<!\\)\$\$.*?\$\$|(?<![\\$])\$[^$\n]+\$", re.DOTALL)
CODE = re.compile(r"^```.*?^```$", re.DOTALL | re.MULTILINE)


def _text(token):
    return {"text": token.content, "softbreak": "\n"}.get(token.type, "<markup>")


def altered_by_github(page):
    """The pieces of mathematics that Markdown's rules would change, or that use a refused command."""
    page = CODE.sub("", page)
    texts = [
        "".join(map(_text, block.children))
        for block in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
        if block.type == "inline"
    ]
    return [
        piece
        for piece in MATHEMATICS.findall(page)
        if r"\operatorname" in piece or not any(piece in text for text in texts)
    ]
