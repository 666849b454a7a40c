"""`python -m roughclust`"""

import sys

from roughclust.cli import main

sys.exit(main())
