"""`python -m graphjit SCRIPT ARGS...`"""

from graphjit.compat.script import main

if __name__ == "__main__":
    main()
