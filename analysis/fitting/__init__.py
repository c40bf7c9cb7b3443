"""Fitting people: from their responses and a model's outputs to posteriors, comparisons and findings.

No model is imported here. One arrives as an `evaluator`, or as stored simulations. Read in this order:

1. What is fitted: `search`, `bounds`, `priors` and `space`; `questions`, `scale`, `responses` and `person`.
2. The likelihood: `signals`, `likelihoods` and `responder`; then `surface` for deterministic and emulated models, and
   `stochastic` with `guided` for learners that are random.
3. One person's fit: `mixture`, `importance` and `maximum`; `methods` joins them, and gives a `fitted.Fit`.
   `stochastic_fit` does the same for a random learner.
4. Models that need MCMC: `emulator`, `emulation` and `refinement`; `features` has what they learn.
5. Across people: `group`, and `stochastic_group` with `ridge`; `marginal`, `pooling`, `estimates`, `references`,
   `comparison`, `selection`, `checks` and `results`.
6. Groups and covariates: `predictors` and `within`, then `regression` and `coefficients`.
7. Trial by trial: `record`, which a task stores, and from it `trials` and `posterior_tree`.
8. Simulated participants: `stand_ins`, `recovery` and `power`.
9. What the reader is told: `tables`, `conclusion` and `findings`, and the `errors`.
"""
