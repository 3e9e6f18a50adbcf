import sys

from gxebridge.cli.main import main

sys.exit(main())
