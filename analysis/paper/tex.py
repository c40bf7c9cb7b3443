"""Text as LaTeX that prints the same text."""

import re
import unicodedata

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon"
_LETTERS = dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", f"{_GREEK} phi chi psi omega".split(), strict=True))
_CAPITALS = {letter.upper(): _LETTERS[letter].title() for letter in "γδθλξπσυφψω"}
_SYMBOLS = dict(zip("×±≤≥≠≈∞→←", "times pm leq geq neq approx infty rightarrow leftarrow".split(), strict=True))  # noqa: SIM905
_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # they would be taken for options of the line break before them
        **{sign: f"$\\{name}$" for sign, name in (_LETTERS | _CAPITALS | _SYMBOLS).items()},
        "ο": "o",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': "{''}",
        "−": "$-$",
        "²": "$^2$",
    }
)


def one_line(text: object) -> str:
    """Without control characters, and with each accent joined to its letter."""
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    return " ".join(unicodedata.normalize("NFC", printable).split())


def escape(text: str) -> str:
    """Letters of other scripts stay as they are, for XeLaTeX or LuaLaTeX."""
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))
