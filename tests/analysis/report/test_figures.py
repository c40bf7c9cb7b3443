import io
import re
from importlib import resources
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from jinja2 import UndefinedError
from PIL import Image

from tests.support.analysis.runs import make_study
from thali.analysis.report import Section, render_page
from thali.analysis.report.canvas import chart_style, embed, panels
from thali.analysis.report.names import LONGEST_NAME, name_drawings
from thali.analysis.report.pictures import INK, PAPER, Strip, picture
from thali.analysis.report.twins import sheet

PRICE = r"$1 to $\2"


def chart(*words):
    with chart_style():
        figure, (left, right) = panels(2, 2, 1.2, widest=2, sharey=True)
        left.plot([1, 1000], [0, 1], label=PRICE)
        left.set_title(f"{PRICE}!")
        left.set_yticks([0, 1], [f"{PRICE}?", "b"])
        right.tick_params(labelleft=True)
    return embed(figure, *words)


def texts(figure):
    return [text.strip() for text in ElementTree.fromstring(figure.as_bytes("svg")).itertext() if text.strip()]


def test_names_are_readable_and_differ_on_any_disk():
    given = [
        "Type I",
        "type_i",
        "type i-2",
        "Ünë",
        "../../x",
        "a:b*?",
        "条件",
        "???",
        "!",
        "ı",
        "I",
        "é" * 300,
        "é" * 301,
    ]
    names = list(name_drawings({"nested": [(embed(None, "estimates", name),) for name in given]}).values())
    endings = ["-type_i", "-type_i-2", "-type_i_2", "-une", "-x", "-a_b", "-条件", "", "-2", "-i", "-i-2"]
    assert names[:-2] == [f"estimates{ending}" for ending in endings]
    assert len({name.upper() for name in names}) == len(given) and max(map(len, names)) <= LONGEST_NAME + 2


def test_a_number_takes_no_other_figures_name():
    drawings = [embed(None, "a"), embed(None, "a"), embed(None, "a", "2")]
    assert list(name_drawings(drawings).values()) == ["a", "a-3", "a-2"]


def test_a_picture_that_would_not_be_exported_cannot_be_shown():
    class Hidden:
        chart, along, held = chart("hidden"), "", ""

    values = {"effect_chart": Hidden(), "focus": [], "cells": [], "control": {}}
    with pytest.raises(UndefinedError, match="Drawing"):
        render_page(make_study(), [Section("effects", "", values)])
    for template in (resources.files("thali.analysis.report") / "templates").iterdir():
        for tag in re.findall(r'<(?:img|svg|table class="heat")[^>]*>', template.read_text("utf-8")):
            assert "named(" in tag, template.name


def test_a_dollar_sign_stays_one_and_the_users_own_mathematics_works():
    figure = chart("prices").figure
    figure.axes[0].set(xscale="log", xlabel=r"$\alpha$")
    figure.axes[0].legend()
    shown = texts(figure)
    assert [shown.count(PRICE + mark) for mark in ("", "!", "?")] == [1, 1, 2]
    assert "α" in shown and not any("mathdefault" in text or "alpha" in text for text in shown)


def test_a_figure_keeps_its_look_under_other_settings():
    def saved():
        content = io.BytesIO()
        chart("prices").figure.savefig(content, format="png")
        return content.getvalue()

    usual = saved()
    foreign = {"font.sans-serif": ["STIXGeneral"], "xtick.color": "red", "savefig.facecolor": "black", "savefig.dpi": 9}
    with matplotlib.rc_context(foreign):
        assert saved() == usual
    assert Image.open(io.BytesIO(usual)).info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_a_notebook_gets_a_picture():
    content, shown = chart("prices").figure._repr_png_()
    assert Image.open(io.BytesIO(content)).width == 2 * shown["width"]


def test_a_sheet_has_every_pixel_the_right_way_up():
    values = np.zeros((200, 200))
    values[:100, :100] = 1
    figure = sheet({"": Strip([(picture(values), "corner")], 3)}, "training").figure
    panel, drawn = figure.axes[0], np.array(Image.open(io.BytesIO(figure.as_bytes("png"))).convert("RGB"))
    left, right, bottom, top = 300 * np.array(panel.images[0].get_extent())
    quarters = [
        drawn[int(top + y * (bottom - top)), int(left + x * (right - left))] for y in (0.25, 0.75) for x in (0.25, 0.75)
    ]
    np.testing.assert_array_equal(quarters, [INK, PAPER, PAPER, PAPER])
    assert panel.images[0].get_size() == (200, 200) and {"corner", "and 3 more"} <= set(texts(figure))
