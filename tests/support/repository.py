import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
# Each folder of the checkout, and where it is installed.
FOLDERS = {folder: name.replace(".", "/") for name, folder in PYPROJECT["tool"]["setuptools"]["package-dir"].items()}
