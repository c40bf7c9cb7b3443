"""The page that every report shares, and the sections that an analysis puts on it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from thali.analysis.report import text
from thali.analysis.report.names import name_drawings
from thali.core.study import Study

_ROOM_FOR_LINK, _ROOM_FOR_SECTION = "<!-- link to methods -->", "<!-- methods -->"


class Section(NamedTuple):
    """Filled in from templates/NAME.html, which has `study`, the macros of parts.html as `show`, and these values."""

    name: str
    title: str
    values: Mapping[str, Any]


class Card(NamedTuple):
    """A headline figure."""

    title: str
    figure: str
    remark: str = ""


def render_page(
    study: Study,
    sections: Sequence[Section],
    cards: Sequence[Card] = (),
    warnings: Sequence[str] = (),
    errors: Sequence[str] = (),
    conclusion: str = "",
) -> str:
    environment = _environment()
    parts, filled = environment.get_template("parts.html"), []
    figure_names = name_drawings(sections)
    for name, title, values in sections:
        context = {"study": study, "figure_names": figure_names, **values}
        content = environment.get_template(f"{name}.html").render(context, show=parts.make_module(context))
        filled.append((name, title, Markup(content)))
    page = environment.get_template("page.html")
    return page.render(
        study=study,
        sections=filled,
        cards=cards,
        warnings=[*study.warnings, *warnings],
        errors=errors,
        conclusion=conclusion,
        room_for_link=Markup(_ROOM_FOR_LINK),
        room_for_section=Markup(_ROOM_FOR_SECTION),
    )


def with_methods(page: str, paragraph: str, references: Sequence[str]) -> str:
    """The methods are computed from the tables as they are stored, and so join a page that is otherwise finished."""
    content = _environment().get_template("methods.html").render(paragraph=paragraph, references=references)
    section = f'<section id="methods">\n<h2>Methods, for a paper</h2>\n{content}\n</section>'
    return page.replace(_ROOM_FOR_LINK, '<a href="#methods">Methods, for a paper</a>').replace(
        _ROOM_FOR_SECTION, section
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for format_ in (text.fixed, text.figure, text.percent, text.setting, text.with_code):
        environment.filters[format_.__name__] = format_
    environment.filters["records"] = lambda frame: frame.to_dict("records")
    environment.tests["unknown"] = text.is_unknown
    return environment
