"""Finds every regular expression of the product, in Python and in the page, and every function of one text."""

import ast
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import django
from pygments.lexers.javascript import JavascriptLexer
from pygments.token import String

from benchmarks.harness.service import ROOT

NOT_THE_PRODUCT = {"benchmarks", "tests", "migrations", "vendor"}
CALLS = {"compile", "search", "match", "fullmatch", "findall", "finditer", "split", "sub", "subn"}
ANCHORED = {"match", "fullmatch"}
# Parameters that hold what a user or a model wrote, and never an address or a path.
TEXTS = {"text", "content", "answer", "query", "question", "sentence", "line", "word", "quote", "markdown", "cell"}


@dataclass(frozen=True)
class Pattern:
    file: Path
    line: int
    source: str
    flags: int | str  # JavaScript's are letters.
    is_anchored: bool = False  # It is only ever tried at one place of a text.

    def __str__(self) -> str:
        return f"{self.file.relative_to(ROOT)}:{self.line}"


def load_product() -> tuple[list[ModuleType], list[Pattern]]:
    """Imports all of it, and notes what it compiles meanwhile, however the pattern is put together."""
    files, compiled, compile_pattern = set(_files("*.py")), [], re.compile

    def noting(pattern: Any, flags: int = 0) -> re.Pattern[Any]:
        made, caller = compile_pattern(pattern, flags), sys._getframe(1)
        if (file := Path(caller.f_code.co_filename)) in files:
            compiled.append((file, caller.f_lineno, made))
        return made

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
    with mock.patch("re.compile", noting):
        django.setup()
        modules = product_modules()
    trees = {module: ast.parse(Path(str(module.__file__)).read_text()) for module in modules}
    anchored = _only_matched(trees)
    patterns = [Pattern(file, line, _text(made.pattern), made.flags, made in anchored) for file, line, made in compiled]
    seen = {(each.file, each.line) for each in patterns}
    inline = (each for module, tree in trees.items() for each in _inline(module, tree))
    return modules, [*patterns, *(each for each in inline if (each.file, each.line) not in seen)]


def product_modules() -> list[ModuleType]:
    """Those that have a pattern or a function of text. Some others are programs, which importing would run."""
    sign = re.compile(rf"^import re$|\b(?:{'|'.join(TEXTS)}): str", re.MULTILINE)
    files = (file.relative_to(ROOT).with_suffix("") for file in _files("*.py") if sign.search(file.read_text()))
    return [importlib.import_module(".".join(file.parts).removesuffix(".__init__")) for file in files]


def page_patterns() -> Iterator[Pattern]:
    for file in _files("*.js"):
        script = file.read_text()
        for at, kind, literal in JavascriptLexer().get_tokens_unprocessed(script):
            if kind is String.Regex:
                source, _slash, flags = literal[1:].rpartition("/")
                yield Pattern(file, script.count("\n", 0, at) + 1, source, flags)


def text_functions(module: ModuleType) -> Iterator[Callable[[str], object]]:
    for function in vars(module).values():
        if inspect.isfunction(function) and function.__module__ == module.__name__:
            needed = [each for each in inspect.signature(function).parameters.values() if each.default is each.empty]
            takes_text = len(needed) == 1 and needed[0].name in TEXTS and needed[0].annotation in (str, "str")
            if takes_text and function.__annotations__.get("return") and not inspect.iscoroutinefunction(function):
                yield function


def _files(glob: str) -> list[Path]:
    packages = (each.parent for each in ROOT.glob("*/__init__.py"))
    found = (file for package in packages for file in package.rglob(glob))
    return sorted(file for file in found if NOT_THE_PRODUCT.isdisjoint(file.relative_to(ROOT).parts))


def _only_matched(trees: dict[ModuleType, ast.Module]) -> set[re.Pattern[Any]]:
    matched, searched = set[re.Pattern[Any]](), set[re.Pattern[Any]]()
    for module, tree in trees.items():
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(owner, call) if call in CALLS and isinstance(
                    used := _value(owner, module), re.Pattern
                ):
                    (matched if call in ANCHORED else searched).add(used)
    return matched - searched


def _inline(module: ModuleType, tree: ast.Module) -> Iterator[Pattern]:
    """Such as `re.sub(r"…", …)` in a function. A part that is known only when it runs stands as a word."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re"), call), [first, *_]) if call in CALLS:
                rest = [_value(each, module) for each in (*node.args[1:], *(each.value for each in node.keywords))]
                flags = sum(each for each in rest if isinstance(each, re.RegexFlag))
                for source in _sources(first, module, tree):
                    yield Pattern(Path(str(module.__file__)), node.lineno, source, flags, call in ANCHORED)


def _sources(node: ast.expr, module: ModuleType, tree: ast.Module) -> list[str]:
    if isinstance(node, ast.JoinedStr):
        parts = (_value(each.value if isinstance(each, ast.FormattedValue) else each, module) for each in node.values)
        return ["".join("word" if part is None else str(part) for part in parts)]
    if isinstance(source := _value(node, module), str | bytes):
        return [_text(source)]
    # It comes from a table or a variable, so any of the module's strings that repeats something may be it.
    strings = (each.value for each in ast.walk(tree) if isinstance(each, ast.Constant) and isinstance(each.value, str))
    return [each for each in strings if re.search(r"[.\])wsdWSD][*+]", each) and _compiles(each)]


def _value(node: ast.expr, module: ModuleType) -> object:
    """That of a constant, or of a name in the module. None for anything that would have to be run."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return vars(module).get(name)
        case ast.Attribute(owner, name) if isinstance(holder := _value(owner, module), ModuleType | re.Pattern):
            return getattr(holder, name, None)
        case ast.BinOp(left, ast.BitOr() | ast.Add(), right):
            match _value(left, module), _value(right, module):
                case (str(), str()) | (re.RegexFlag(), re.RegexFlag()) as both:
                    return "".join(both) if isinstance(both[0], str) else both[0] | both[1]
    return None


def _compiles(source: str) -> bool:
    try:
        return bool(re.compile(source))
    except re.error:
        return False


def _text(source: str | bytes) -> str:
    return source if isinstance(source, str) else source.decode("latin-1")
