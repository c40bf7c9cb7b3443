"""Kernels written as text, such as `linear+0.5*se@2|periodic`. The text is parsed, never evaluated.

    kernels = sum ("|" sum)*        sum = product ("+" product)*        product = factor ("*" factor)*
    factor  = number | name ("@" number)* | "(" sum ")"

Every sign but the brackets may stand unquoted in a Hydra override, and none is a comma, which would start a sweep.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NoReturn

from thali.core.validate import SettingError
from thali.model.functions.covariances import COVARIANCE_FUNCTIONS, Combination, Covariance, NamedCovariance

LONGEST = 1000
DEEPEST = 20
HIGHEST_DEGREE = 20
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"{_NUMBER}|\w+|\S")


@lru_cache(maxsize=256)
def parse_kernels(text: str) -> dict[str, Covariance]:
    """Each alternative, by its text without spaces."""
    if len(text) > LONGEST:
        raise SettingError(f"model.kernel has {len(text)} characters; the limit is {LONGEST}")
    return _Parser(text).alternatives()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [(found[0], found.start()) for found in _TOKEN.finditer(text)] + [("", len(text))]
        self.at = self.depth = 0

    def alternatives(self) -> dict[str, Covariance]:
        kernels: dict[str, Covariance] = {}
        while not kernels or self._take("|"):
            first, kernel = self.at, self._sum()
            name = "".join(token for token, _ in self.tokens[first : self.at])
            if name in kernels:
                raise SettingError(f"model.kernel names {name} twice; to favour it, set model.kernel_weights")
            kernels[name] = kernel
        if self._next:
            self._expected("+, * or |")
        return kernels

    @property
    def _next(self) -> str:
        return self.tokens[self.at][0]

    def _take(self, sign: str) -> bool:
        found = self._next == sign
        self.at += found
        return found

    def _expected(self, what: str) -> NoReturn:
        token, place = self.tokens[self.at]
        found = f"{token!r} at character {place + 1}" if token else "the end"
        raise SettingError(f"model.kernel: in {self.text!r}, expected {what}, but found {found}")

    def _joined(self, sign: str, part: Callable[[], Covariance]) -> Covariance:
        parts = [part()]
        while self._take(sign):
            parts.append(part())
        return Combination(sign, tuple(parts)) if len(parts) > 1 else parts[0]

    def _sum(self) -> Covariance:
        return self._joined("+", lambda: self._joined("*", self._factor))

    def _factor(self) -> Covariance:
        if self._next == "(":
            return self._bracketed()
        if self._next in COVARIANCE_FUNCTIONS:
            return self._term()
        if not re.fullmatch(_NUMBER, self._next):
            self._expected(f"a number or one of {', '.join(COVARIANCE_FUNCTIONS)}")
        return self._number("variance")

    def _bracketed(self) -> Covariance:
        if self.depth == DEEPEST:
            self._expected(f"at most {DEEPEST} brackets inside each other")
        self.at, self.depth = self.at + 1, self.depth + 1
        inner = self._sum()
        if not self._take(")"):
            self._expected("+, * or )")
        self.depth -= 1
        return inner

    def _term(self) -> NamedCovariance:
        function = self._next
        self.at += 1
        return NamedCovariance(
            function, tuple(self._number(name) for name in COVARIANCE_FUNCTIONS[function].own if self._take("@"))
        )

    def _number(self, name: str) -> float:
        value = float(self._next) if re.fullmatch(_NUMBER, self._next) else 0.0
        if name == "degree" and not (1 <= value <= HIGHEST_DEGREE and value.is_integer()):
            self._expected(f"a whole degree from 1 to {HIGHEST_DEGREE}")
        if not 1e-12 <= value <= 1e12:
            self._expected(f"a {name.replace('_', ' ')} from 1e-12 to 1e12")
        self.at += 1
        return value
