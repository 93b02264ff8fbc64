"""Start the dashboard; the same as `regionlens serve`."""

import sys

from regionlens.dashboard.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
