"""The entry point of `python -m roughclust`, which runs the command."""

import sys

from roughclust._cli import main

sys.exit(main())
