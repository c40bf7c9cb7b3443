"""The report: one HTML file that needs no network and runs no script."""

from thali.analysis.report.page import render_report
from thali.analysis.report.sections import Card, Section, render_page

__all__ = ["Card", "Section", "render_page", "render_report"]
