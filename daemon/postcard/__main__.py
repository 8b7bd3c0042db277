"""`python -m postcard` is the `postcard` command."""

from postcard.cli import main

if __name__ == "__main__":
    main()
