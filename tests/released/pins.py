"""Every built-in model with every sampler that it takes, on a small problem.

`python -m tests.released.pins` prints the contents of pins.json. An entry may change only with its model's revision.
"""

import json
import math
from pathlib import Path

import numpy as np

from tests.support.pipeline.helpers import prepare
from thali.pipeline.execution.runner import run_task

PINS = Path(__file__).with_name("pins.json")
OWN_STUDIES = {"study=arguments": f"study={PINS.with_name('arguments.yaml')}"}
CHAIN, FILTER = "sampler.sweeps=12", "sampler=particle sampler.particles=6"
SAMPLERS = {
    "mcmc": f"sampler=mcmc {CHAIN}",
    "gibbs": f"sampler=gibbs {CHAIN}",
    "annealed": f"sampler=gibbs {CHAIN} sampler.burn_in=6 anneal=geometric anneal.start=5",
    "exchange": f"sampler=mcmc {CHAIN} sampler.replicas=3 sampler.passes=2 sampler.evidence=10",
    "piloted": "sampler=mcmc sampler.sweeps=500",
    "particle": FILTER,
    "revised": f"{FILTER} sampler.revise=true",
    "shuffled": f"{FILTER} sampler.shuffle=true sampler.resampling=residual",
    "local_map": "sampler=local_map",
    "random_ties": "sampler=local_map sampler.ties=random sampler.shuffle=true sampler.orders=3",
    "exact": "",
}
MODELS = {
    "ibp": ("study=contiguity model=ibp", "mcmc exchange piloted gibbs annealed particle revised shuffled"),
    "ibp_contiguous": ("study=contiguity model=ibp model.coupling=0.5", "mcmc gibbs particle"),
    "ibp_inferred": ("study=contiguity model=ibp model.alpha_prior=[1,1] model.theta_prior=[1,1]", "mcmc"),
    "ibp_labelled": ("study=categories model=ibp", "mcmc"),
    "tibp": ("study=bars model=tibp", "mcmc gibbs particle"),
    "tibp_turned": ("study=contiguity model=tibp model.translations=none model.rotations=[0,90]", "mcmc gibbs"),
    "tibp_clipped": ("study=contiguity model=tibp model.edges=clip", "mcmc particle"),
    "tibp_mirrored": ("study=contiguity model=tibp model.rotations=[0,180] model.mirror=left_right", "mcmc particle"),
    "tibp_shapes": ("study=scenes model=tibp_shapes model.tile=3", "mcmc"),
    "associative": ("study=scenes model=associative model.tile=3", "exact"),
    "frequency": ("study=scenes model=frequency model.tile=3", "exact"),
    "tibp_beam": ("study=bars model=tibp model.beam_width=2", "mcmc"),
    "ibf": ("study=categories model=ibf", "mcmc gibbs"),
    "linear_gaussian": ("study=bars model=linear_gaussian", "mcmc gibbs"),
    "crp_mixture": ("study=medin_schaffer model=crp_mixture", "mcmc gibbs particle revised local_map random_ties"),
    "latent_cause": ("study=renewal model=latent_cause", "particle local_map"),
    "crosscat": ("study=crosscat model=crosscat", "mcmc exchange gibbs"),
    "irm": ("study=causal_blocks model=irm", "mcmc gibbs"),
    "ncrp": ("study=taxonomy model=ncrp", "mcmc gibbs"),
    # A grid's or a cylinder's equally good starts are chosen by rounding, so their draws differ between processors.
    "forms": ("study=crosscat model=forms model.forms=[partition,chain,ring,tree]", "mcmc"),
    "gp": ("study=extrapolation model=gp", "exact"),
    "gp_mixture": ("study=extrapolation model=gp_mixture", "mcmc gibbs"),
    "polynomial": ("study=extrapolation model=polynomial", "exact"),
    "exemplar": ("study=medin_schaffer model=exemplar", "exact"),
    "transformed_exemplar": ("study=bars model=transformed_exemplar model.rotations=[0,180]", "exact"),
    "rescorla_wagner": ("study=medin_schaffer model=rescorla_wagner", "exact"),
    "gcm": ("study=medin_schaffer model=gcm", "exact"),
    "prototype": ("study=medin_schaffer model=prototype", "exact"),
    "alcove": ("study=medin_schaffer model=alcove", "exact"),
    "sustain": ("study=medin_schaffer model=sustain", "exact"),
    "pearce_hall": ("study=medin_schaffer model=pearce_hall", "exact"),
    "covariance": ("study=arguments model=covariance", "exact"),
    "similarity_coverage": ("study=arguments model=similarity_coverage", "exact"),
    "crosscat_arguing": ("study=arguments model=crosscat", "gibbs"),
    "ibp_arguing": ("study=arguments model=ibp", "gibbs"),
    "pca": ("study=parts model=pca", "exact"),
    "ica": ("study=parts model=ica", "exact"),
}
CASES = {
    f"{model} {sampler}": f"{settings} {SAMPLERS[sampler]} chains=2 seed=3 predict.draws=3".split()
    for model, (settings, samplers) in MODELS.items()
    for sampler in samplers.split()
}


def words_of(case):
    return [OWN_STUDIES.get(word, word) for word in CASES[case]]


def first_task(case):
    return prepare(*words_of(case)).plan.tasks[0]


def figures(task):
    """The ends and the mean of each trace, and the sum of each kind of prediction."""
    rows = run_task(task, task.spec.model(), None, math.inf)
    found = {name: [values[0], values[-1], values.mean()] for _, name, values, _ in rows["draws"]}
    for table, column in {"predictions": 3, "forecasts": 2, "expectations": 1}.items():
        if rows.get(table):
            found[table] = [sum(np.sum(row[column]) for row in rows[table])]
    return {name: [float(f"{value:.10g}") for value in values] for name, values in found.items()}


if __name__ == "__main__":
    tasks = {case: first_task(case) for case in CASES}
    lines = (f" {json.dumps(case)}: {json.dumps({'key': task.key, **figures(task)})}" for case, task in tasks.items())
    print("{\n" + ",\n".join(lines) + "\n}")
