"""One module a command. Each imports its work only when run, so that `--help` is quick."""
