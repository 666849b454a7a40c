"""`python -m roughclust`"""

import sys

from roughclust._cli import main

sys.exit(main())
