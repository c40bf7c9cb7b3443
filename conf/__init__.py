"""Hydra groups: study, model, sampler, anneal, response, executor, experiment."""
