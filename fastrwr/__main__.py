"""`python -m fastrwr` is the `fastrwr` command."""

from fastrwr.cli import main

if __name__ == "__main__":
    main(prog_name="fastrwr")
