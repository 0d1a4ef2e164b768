import sys

from agglo.cli.main import main

sys.exit(main())
