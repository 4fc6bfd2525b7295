"""Actions that take many commands, and signals that an expression cannot give."""
