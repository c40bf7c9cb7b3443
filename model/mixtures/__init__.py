"""Mixtures under the Chinese restaurant process, and the parts of them that other families use."""
