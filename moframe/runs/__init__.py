"""One call of `solve`: its plan and regime, what a strategy may ask of it, and its record."""
