"""`python -m bagpilot`."""

from bagpilot.cli.main import main

main()
