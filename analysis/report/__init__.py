"""The report: one HTML file that needs no network and runs no script."""

from thali.analysis.report.page import render_report

__all__ = ["render_report"]
