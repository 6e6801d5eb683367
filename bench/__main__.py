import sys

from graphjit.bench.command import main

if __name__ == "__main__":
    sys.exit(main())
