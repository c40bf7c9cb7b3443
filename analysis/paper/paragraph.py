"""A paragraph with citations, as plain text and as LaTeX."""

import re
from collections.abc import Callable, Iterable

from thali.analysis.paper.bibliography import Bibliography, Reference
from thali.analysis.paper.tex import escape

# Control characters mark a citation, since `one_line` takes them out of users' text.
_CITATION = re.compile("\x02([a-z0-9,]+)\x03")


def cite(*keys: str) -> str:
    """To stand in a sentence, with a space before it. The keys are those of conf/citations.yaml."""
    return f"\x02{','.join(keys)}\x03"


class Paragraph:
    def __init__(self, sentences: Iterable[str], bibliography: Bibliography) -> None:
        self._parts = _CITATION.split(" ".join(sentences))
        keys = {key for group in self._parts[1::2] for key in group.split(",")}
        cited = [(key, bibliography.references[key]) for key in keys]
        self.references: dict[str, Reference] = dict(sorted(cited, key=lambda pair: str(pair[1]).casefold()))

    @property
    def text(self) -> str:
        return self._joined(str, lambda keys: f"({'; '.join(self.references[key].short for key in keys.split(','))})")

    @property
    def text_and_references(self) -> str:
        return "\n\n".join([self.text, "References", "\n".join(map(str, self.references.values()))]) + "\n"

    @property
    def latex(self) -> str:
        body = self._joined(escape, lambda keys: rf"\citep{{{keys}}}")
        return f"% Needs \\usepackage{{natbib}} and references.bib\n{body}\n"

    @property
    def bibtex(self) -> str:
        return "\n".join(reference.bibtex(key) for key, reference in self.references.items())

    def _joined(self, prose: Callable[[str], str], citation: Callable[[str], str]) -> str:
        return "".join((citation if place % 2 else prose)(part) for place, part in enumerate(self._parts))
