import re
from importlib import import_module

import pytest
import yaml

from tests.support.repository import ROOT
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.paper.bibliography import Bibliography
from thali.analysis.paper.common_methods import Swept, about_model, about_sampler, about_study, ranges
from thali.analysis.paper.paragraph import Paragraph, cite
from thali.conf.catalogue import citations
from thali.core.study import Study
from thali.model import ClosedForm

BIBLIOGRAPHY = Bibliography.of(citations())
CHAINS = {"sampler": "gibbs", "sampler.sweeps": 50, "sampler.burn_in": None, "chains": 3}


def said(*sentences):
    return Paragraph(sentences, BIBLIOGRAPHY).text


@pytest.mark.parametrize("path", sorted((ROOT / "conf" / "model").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_built_in_model_is_cited(path):
    cited = BIBLIOGRAPHY.models[path.stem]
    assert cited.cites and set(cited.cites) <= set(BIBLIOGRAPHY.references)
    module, _, name = yaml.safe_load(path.read_text("utf-8"))["_target_"].rpartition(".")
    assert not (cited.sampled and issubclass(getattr(import_module(module), name), ClosedForm))


def test_a_study_cites_what_its_file_does():
    for name, keys in BIBLIOGRAPHY.studies.items():
        citation = yaml.safe_load((ROOT / "conf" / "study" / name / "study.yaml").read_text("utf-8"))["citation"]
        for reference in map(BIBLIOGRAPHY.references.get, keys):
            assert reference.authors[0].partition(",")[0] in citation and str(reference.year) in citation


def test_every_key_in_a_sentence_has_its_reference():
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "analysis" / "paper").glob("*.py"))
    keys = set(re.findall(r"""['"]([a-z]+\d{4})['"]""", sources))
    assert len(keys) > 10 and keys <= set(BIBLIOGRAPHY.references)


def test_a_paragraph_in_each_form():
    paragraph = Paragraph(["At 5%", f"ρ rose {cite('medin1978', 'harris2020')}."], BIBLIOGRAPHY)
    assert paragraph.text == "At 5% ρ rose (Medin & Schaffer, 1978; Harris et al., 2020)."
    assert paragraph.latex.splitlines()[1] == r"At 5\% $\rho$ rose \citep{medin1978,harris2020}."
    assert re.findall(r"@(\w+){(\w+),", paragraph.bibtex) == [("article", "harris2020"), ("article", "medin1978")]
    assert "pages = {207--238}" in paragraph.bibtex and paragraph.text_and_references.splitlines()[-1] == (
        "Medin, D. L., & Schaffer, M. M. (1978). Context theory of classification learning. "
        "Psychological Review, 85(3), 207–238."
    )


def test_what_only_has_a_built_in_name_is_not_cited_as_that():
    study = Study("bars", {}, citation=f"Me {cite('luce1959')}.")
    assert said(about_study(study, {"study": "mine.yaml"}, BIBLIOGRAPHY)).endswith("(source: Me luce1959 ).")
    assert said(about_model({"model": "gcm", "model._target_": "my.gcm"}, BIBLIOGRAPHY)) == "one of our own, my.gcm"
    assert said(about_model({"model._target_": "__main__.Delta"}, BIBLIOGRAPHY)) == "one of our own, Delta"


def test_a_parameter_that_the_model_infers_is_given_no_value():
    settings = {"model": "irm", "model.alpha": 1.0, "model.alpha_prior": [1, 2], "model.beta": Swept([1, 2])}
    assert said(about_model(settings, BIBLIOGRAPHY)).endswith("2006), with alpha_prior = [1, 2]; beta = 1 or 2")


def test_a_parameter_is_told_from_a_setting_of_the_same_name():
    free = {"response.gamma": Bounds(1, 9, log=True), "model.depth": Bounds(1, 3, whole=True)}
    assert ranges(free, ["model.gamma", "model.depth"]) == (
        "response.gamma (log-uniform from 1 to 9) and depth (uniform from 1 to 3, in whole numbers)"
    )


@pytest.mark.parametrize(
    ("settings", "randomness", "sentence"),
    [
        ({"model": "ibp"}, "chains", "Gibbs sampling, with 3 chains of 50 sweeps .* the first 10 sweeps served"),
        ({"model": "ibp", "sampler.sweeps": Swept([50, 90])}, "chains", "of 50 or 90 sweeps .* the first fifth"),
        (
            {"model": "ibp", "anneal.schedule": "linear", "anneal.start": 4},
            "chains",
            "annealing .*linear and start = 4",
        ),
        ({"model": "crp_mixture", "sampler": "local_map"}, "none", "local MAP"),
        ({"model": "exemplar", "sampler": "local_map"}, "none", "^Its predictions are deterministic"),
        ({"model": "ibp", "sampler": "particle", "sampler.burn_in": 4}, "runs", "^(?!.*burn).*particle filter"),
        ({"model": "exemplar"}, "unknown", "^$"),
        ({"model": "Mine"}, "runs", "^$"),
    ],
)
def test_a_sampler_is_described_only_if_it_ran(settings, randomness, sentence):
    assert re.search(sentence, said(*about_sampler(CHAINS | settings, randomness, BIBLIOGRAPHY)))
