"""The `bagpilot` command."""
