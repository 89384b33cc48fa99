"""A user's formula for a derived column, such as ``weight / (height / 100)^2``.

The text is never run. It is parsed, and only the arithmetic that is listed here is carried out, on
floats. Both R's and Python's spellings are read.
"""

import ast
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph.table.column import Column

Cells = Callable[[Name], np.ndarray]
"""Gives the values of the column of a name."""
Term = Callable[[Cells], Any]

MOST_CHARACTERS, DEEPEST = 5000, 200

_WORD = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')|`(?P<quoted>[^`]*)`"""
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    r"|(?P<function>[^\W\d][\w.]*)(?=\s*\()|(?P<name>[^\W\d][\w.]*)|(?P<sign>\^|&+|\|+|!(?!=)|[\r\n#])"
)
_SIGNS = {"^": "**", "&": " and ", "|": " or ", "!": " not ", "\r": " ", "\n": " ", "#": "?"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
#: Each function, and the number of its arguments.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "I": (np.positive, 1),
    "abs": (np.abs, 1),
    "sqrt": (np.sqrt, 1),
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "log2": (np.log2, 1),
    "log10": (np.log10, 1),
    "log1p": (np.log1p, 1),
    "floor": (np.floor, 1),
    "round": (lambda x, digits=0.0: np.round(x * 10**digits) / 10**digits, 2),
    "pmin": (np.minimum, 2),
    "pmax": (np.maximum, 2),
    "ifelse": (lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no)), 3),
}


@dataclass(frozen=True)
class Formula:
    sources: tuple[Name, ...]
    term: Term

    @classmethod
    def read(cls, name: Name, text: object, columns: Mapping[Name, Column]) -> "Formula":
        """Parse the formula of the column `name`, or say what is wrong with it."""
        reader = _Reader(columns)
        try:
            term = reader.read(text)
        except MGraphError as error:
            raise MGraphError(f"The formula of {name!r} cannot be read. {error}") from None
        return cls(tuple(dict.fromkeys(column.name for column in reader.used)), term)

    def __call__(self, cells: Cells) -> np.ndarray:
        """The values of the formula; NaN where a source is missing or the result is no number."""
        with np.errstate(all="ignore"):
            values = self.term({name: cells(name) for name in self.sources}.__getitem__)
        return np.where(np.isfinite(values), values, np.nan)


def names_in(text: object) -> set[Name]:
    """Every word of a formula that may be a column."""
    words = _WORD.finditer(text[:MOST_CHARACTERS] if isinstance(text, str) else "")
    return {name for word in words if (name := word["name"] or word["quoted"])}


class _Reader:
    def __init__(self, columns: Mapping[Name, Column]) -> None:
        self.columns = {str(name): column for name, column in columns.items()}
        #: The column behind each name, in the order of the text.
        self.used: list[Column] = []

    def read(self, text: object) -> Term:
        if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
            raise MGraphError(f"It must be text of at most {MOST_CHARACTERS:,} characters.")
        text = text.strip().removeprefix("~")
        if "~" in _WORD.sub("", text):
            raise MGraphError("It is a model. To choose a column's predictors, give `predictors`.")
        try:
            tree = ast.parse(_WORD.sub(self._respelt, text).strip(), mode="eval")
        except (SyntaxError, RecursionError, MemoryError, UnicodeError):
            raise MGraphError(
                f"{text!r} is not arithmetic. Put a name that has spaces or signs in backticks."
            ) from None
        term = self._term(tree.body, 0)
        if not self.used:
            raise MGraphError("It names no column.")
        return term

    def _respelt(self, word: re.Match[str]) -> str:
        """One word as Python spells it. A column becomes `_` and its place in `used`."""
        kind = word.lastgroup or ""
        text = word[kind]
        if kind == "text":
            return repr(text[1:-1])
        if kind == "sign":
            return _SIGNS[text[0]]
        if kind == "number" or (kind != "quoted" and text in ("and", "or", "not")):
            return text
        if kind == "function":
            check_known("function", [text.removeprefix("np.")], _FUNCTIONS)
            return text.removeprefix("np.")
        check_known("column", [text], self.columns)
        self.used.append(self.columns[text])
        return f" _{len(self.used) - 1} "

    def _column(self, node: ast.Name) -> Column:
        if not re.fullmatch(r"_\d+", node.id) or int(node.id[1:]) >= len(self.used):
            raise MGraphError("Two of its words need a sign between them.")
        return self.used[int(node.id[1:])]

    def _term(self, node: ast.expr, depth: int) -> Term:
        if depth > DEEPEST:
            raise MGraphError(f"It has more than {DEEPEST} terms.")

        def applied(function: Callable[..., Any], *operands: ast.expr) -> Term:
            terms = [self._term(operand, depth + 1) for operand in operands]
            return lambda cells: function(*(term(cells) for term in terms))

        match node:
            case ast.Constant(int() | float() as number):
                value = np.float64(str(number))
                return lambda cells: value
            case ast.Name():
                return _numbers_of(self._column(node))
            case ast.Compare(ast.Name() as left, [ast.Eq() | ast.NotEq() as op], [right]) if (
                isinstance(right, ast.Constant) and isinstance(right.value, str)
            ):
                column = self._column(left)
                labels = [*map(str, column.labels or ())]
                check_known(f"label of {column.name!r}:", [right.value], labels)
                code = labels.index(right.value)
                return lambda cells: _operate(op, cells(column.name), code)
            case ast.BinOp(a, sign, b) if type(sign) in _OPERATORS:
                return applied(functools.partial(_operate, sign), a, b)
            case ast.Compare(a, [test], [b]) if type(test) in _OPERATORS:
                return applied(functools.partial(_operate, test), a, b)
            case ast.UnaryOp(prefix, a) if type(prefix) in _OPERATORS:
                return applied(functools.partial(_operate, prefix), a)
            case ast.BoolOp(joint, operands):
                join = functools.partial(_operate, joint)
                return applied(lambda *values: functools.reduce(join, values), *operands)
            case ast.Call(ast.Name(name), operands, []) if name in _FUNCTIONS:
                function, count = _FUNCTIONS[name]
                if len(operands) != count and (name, len(operands)) != ("round", 1):
                    raise MGraphError(f"{name} takes {count} argument{'s' * (count > 1)}.")
                return applied(function, *operands)
        raise MGraphError(
            "It may hold only columns, numbers, + - * / ^, comparisons, & | !, a test such as "
            f"sex == 'male', and the functions {', '.join(_FUNCTIONS)}."
        )


def _operate(operator: ast.AST, *operands: Any) -> np.ndarray:
    """The result as floats, so that a comparison with a missing cell is missing."""
    is_missing = functools.reduce(np.logical_or, map(np.isnan, operands))
    return np.where(is_missing, np.nan, _OPERATORS[type(operator)](*operands))


def holds_numbers(column: Column) -> bool:
    """Whether the values are the cells themselves, with False and True as 0 and 1."""
    return column.origin is None and column.labels in (None, (), (False, True))


def _numbers_of(column: Column) -> Term:
    if not holds_numbers(column):
        raise MGraphError(
            f"{column.name!r} holds dates, which a formula cannot use."
            if column.labels is None
            else f"{column.name!r} holds labels. Test for one, as in {column.name} == 'label'."
        )
    return lambda cells: cells(column.name)
