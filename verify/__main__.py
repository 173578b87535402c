"""`python -m verify` is the `verify` command."""

from verify.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
