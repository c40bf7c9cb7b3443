"""References, and what each built-in model and study cites. The data are in conf/citations.yaml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from thali.analysis.paper.tex import escape

OTHERS = "others"  # BibTeX's word for the rest of a long list of authors
VERBATIM = ("doi",)


@dataclass(frozen=True)
class Reference:
    authors: Sequence[str]  # each as "Surname, I. I.", or the name of a body
    year: int
    title: str
    fields: Mapping[str, str]  # any others of BibTeX's

    @property
    def short(self) -> str:
        """As in "Medin & Schaffer, 1978"."""
        surnames = [author.partition(",")[0] for author in self.authors]
        return f"{' & '.join(surnames) if len(surnames) < 3 else f'{surnames[0]} et al.'}, {self.year}"

    def __str__(self) -> str:
        *first, last = self.authors
        authors = ", ".join([*first, "et al." if last == OTHERS else f"& {last}"]) if first else last
        own = self.fields
        volume = own.get("volume", "") + (f"({own['number']})" if "number" in own else "")
        within = f"In {own['booktitle']}" if "booktitle" in own else own.get("journal")
        place = ", ".join(filter(None, [within, volume, own.get("pages")]))
        parts = [f"{authors} ({self.year})", self.title, place, own.get("publisher"), own.get("note")]
        return " ".join(f"{part}." for part in parts if part) + (
            f" https://doi.org/{own['doi']}" if "doi" in own else ""
        )

    def bibtex(self, key: str) -> str:
        own = self.fields
        kinds = {
            "article": "journal" in own,
            "incollection": "booktitle" in own and "publisher" in own,
            "inproceedings": "booktitle" in own,
            "book": "publisher" in own,
        }
        authors = [escape(name) if "," in name or name == OTHERS else f"{{{escape(name)}}}" for name in self.authors]
        entries = {"author": " and ".join(authors), "year": str(self.year), "title": f"{{{escape(self.title)}}}"}
        entries |= {
            name: value if name in VERBATIM else escape(value).replace("–", "--") for name, value in own.items()
        }
        lines = [f"  {name} = {{{value}}}," for name, value in entries.items()]
        kind = next((kind for kind, fits in kinds.items() if fits), "misc")
        return "\n".join([f"@{kind}{{{key},", *lines, "}\n"])


@dataclass(frozen=True)
class CitedModel:
    name: str  # as it stands in a sentence
    cites: Sequence[str]
    sampled: bool = False  # whether it heeds the `sampler` keys


@dataclass(frozen=True)
class Bibliography:
    references: Mapping[str, Reference]
    models: Mapping[str, CitedModel]
    studies: Mapping[str, Sequence[str]]

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "Bibliography":
        references = {key: _reference(**own) for key, own in data["references"].items()}
        return cls(references, {name: CitedModel(**own) for name, own in data["models"].items()}, data["studies"])


def _reference(authors: str, year: int, title: str, **fields: object) -> Reference:
    return Reference(authors.split("; "), year, title, {name: str(value) for name, value in fields.items()})
