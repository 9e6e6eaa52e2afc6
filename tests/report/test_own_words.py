"""The list of our own words keeps up with the wording."""

import ast
import re
from pathlib import Path

import regsift
from regsift._report.own_words import is_ours, may_be_ours

WORDED = (
    "_analyses", "_covariance", "_families", "_inference", "_model", "_sample", "_search",
    "_selection", "_stats", "_study", "_wording.py", "_report/remedies.py", "_formula/transforms",
)  # fmt: skip
"""The parts of the package whose words reach the document of a model."""
NOT_WORDS = r"\{[^}]*\}|\by ~|\b\w+\([^()]*[,)]|^\^.*"
"""A field to be filled, a piece of a formula, or a pattern."""


def is_never_shown(node):
    """A docstring, an error, a type, a pattern or a list of words."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Raise() | ast.Call(func=ast.Name(id="TypeVar")):
            return True
        case ast.Call(func=ast.Attribute(value=ast.Name(id="re")) | ast.Attribute(attr="split")):
            return True
    return False


def wording(node):
    """Strings that have a space or begin with a capital. Any other is more often a key."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        if " " in node.value or node.value[:1].isupper():
            yield re.sub(NOT_WORDS, "…", node.value)
    elif not is_never_shown(node):
        for child in ast.iter_child_nodes(node):
            yield from wording(child)


def unlisted():
    root = Path(regsift.__file__).parent
    for file in root.rglob("*.py"):
        if not file.relative_to(root).as_posix().startswith(WORDED):
            continue
        for text in wording(ast.parse(file.read_text("utf-8"))):
            for word in re.finditer(r"\b[^\W\d]\w*", text):
                if not may_be_ours(word[0]) and not is_ours(text, word.start(), word[0]):
                    yield word[0], text


def test_every_word_that_a_document_may_have_is_listed():
    assert not dict(unlisted()), "Add these words, or phrases with them, to _report/own_words.py."
