"""`python -m verify` is the `verify` command."""

from verify.cli import command

if __name__ == "__main__":
    raise SystemExit(command())
