"""`python -m thali` is the `thali` command."""

import sys

from thali.pipeline.cli import main

if __name__ == "__main__":
    sys.exit(main())
